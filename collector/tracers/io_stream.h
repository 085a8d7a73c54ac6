// collector/tracers/io_stream.h: counting the bytes of a stdio stream, for the
// wrappers of narrow and of wide functions.
//
// Inlined getc_unlocked() and putc_unlocked() move bytes with no call that we
// could wrap, but they advance the pointers in the FILE. So each wrapper notes
// where it left them, and the next one counts how far they have moved since.
#ifndef ERPROF_TRACERS_IO_STREAM_H
#define ERPROF_TRACERS_IO_STREAM_H

#include <stdarg.h>
#include <stdio.h>

#include "collector/tracers/io.h"

// The stream's descriptor, or -1 for a stream in memory. Keeps errno, as do
// all of these.
int stream_fd(FILE *file);
off_t stream_position(FILE *file); // Negative if it has none.

// These two go around every call that moves the stream's pointers.
struct io_call stream_begin(FILE *file);
void stream_end(FILE *file, const struct io_call *call);

// Counts what inlined code has moved, before the buffer is given up.
void stream_catch_up(FILE *file);
void stream_catch_up_all(void);

// `mode` is that of fopen(), or NULL when the stream is closed.
void stream_reset(int fd, const char *mode);
// Whether it was opened with ",ccs=", and so does not use the locale's.
bool stream_has_own_encoding(FILE *file);

// Bytes that are pushed back must not be counted again when they are read
// again, and std::cin does this with most of its input.
void stream_push_back(FILE *file, size_t bytes);
// How many of the `bytes` just read are new, or -1 if the read failed.
ssize_t stream_got(FILE *file, size_t bytes);

// Defines a wrapper from a row of a table. A row has its type of I/O, its
// stream, an expression for the bytes moved (negative for a failure), its
// return type, name, parameters and arguments.
#define STREAM_WRAPPER(type, stream, bytes, result_type, name, parameters, \
		       arguments)                                          \
	result_type name parameters                                        \
	{                                                                  \
		struct io_call call = stream_begin(stream);                \
		result_type result = REAL(name) arguments;                 \
		stream_end(stream, &call);                                 \
		if (call.start_ns)                                         \
			io_end(&call, type, bytes);                        \
		return result;                                             \
	}
#define DECLARE(type, stream, bytes, result, name, parameters, arguments) \
	EXPORT result name parameters;
#define MEMBER(type, stream, bytes, result, name, ...) REAL_MEMBER(name)
#define FIND(type, stream, bytes, result, name, ...) REAL_FIND(name)
#define WITH_UNLOCKED(X, type, stream, bytes, result, name, parameters, \
		      arguments)                                        \
	X(type, stream, bytes, result, name, parameters, arguments)     \
	X(type, stream, bytes, result, name##_unlocked, parameters, arguments)

// Defines a variadic function that passes its arguments to the va_list form.
#define VARIADIC(name, parameters, call) \
	EXPORT int name parameters;      \
	int name parameters              \
	{                                \
		va_list rest;            \
		va_start(rest, format);  \
		int result = call;       \
		va_end(rest);            \
		return result;           \
	}

#endif
