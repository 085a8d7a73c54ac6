// Wraps the functions of stdio. libc makes their system calls internally, where
// we cannot interpose, so bytes are counted as the program passes them to a
// stream or gets them from it.

// With __USE_EXTERN_INLINES, the headers would define some of these functions
// inline, and clash with our wrappers.
#include <features.h>
#undef __USE_EXTERN_INLINES

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "collector/tracers/io_stream.h"
#include "collector/tracers/libc_hooks.h"

#undef fread_unlocked
#undef fwrite_unlocked

#define ITEMS size_t size, size_t count, FILE *file
#define FORMAT const char *format, va_list rest
#define FORMATTED const char *format, ...
#define LINE char **line, size_t *size

// STREAM_WRAPPER describes the columns.
// clang-format off
#define CALLS(X) \
	WITH_UNLOCKED(X, IO_READ, file, stream_got(file, result * size), size_t, fread, (void *buffer, ITEMS), (buffer, size, count, file)) \
	X(IO_READ, file, stream_got(file, result * size), size_t, __fread_chk, (void *buffer, size_t room, ITEMS), (buffer, room, size, count, file)) \
	X(IO_READ, file, stream_got(file, result * size), size_t, __fread_unlocked_chk, (void *buffer, size_t room, ITEMS), (buffer, room, size, count, file)) \
	WITH_UNLOCKED(X, IO_READ, file, got_text(file, result), char *, fgets, (char *text, int size, FILE *file), (text, size, file)) \
	X(IO_READ, file, got_text(file, result), char *, __fgets_chk, (char *text, size_t room, int size, FILE *file), (text, room, size, file)) \
	X(IO_READ, file, got_text(file, result), char *, __fgets_unlocked_chk, (char *text, size_t room, int size, FILE *file), (text, room, size, file)) \
	WITH_UNLOCKED(X, IO_READ, file, stream_got(file, result != EOF), int, fgetc, (FILE *file), (file)) \
	WITH_UNLOCKED(X, IO_READ, file, stream_got(file, result != EOF), int, getc, (FILE *file), (file)) \
	X(IO_READ, file, stream_got(file, result != EOF), int, _IO_getc, (FILE *file), (file)) \
	WITH_UNLOCKED(X, IO_READ, stdin, stream_got(stdin, result != EOF), int, getchar, (void), ()) \
	X(IO_READ, file, stream_got(file, MAX(result, 0)), ssize_t, getline, (LINE, FILE *file), (line, size, file)) \
	X(IO_READ, file, stream_got(file, MAX(result, 0)), ssize_t, getdelim, (LINE, int end, FILE *file), (line, size, end, file)) \
	X(IO_READ, file, stream_got(file, MAX(result, 0)), ssize_t, __getdelim, (LINE, int end, FILE *file), (line, size, end, file)) \
	WITH_UNLOCKED(X, IO_WRITE, file, wrote(file, result * size), size_t, fwrite, (const void *buffer, ITEMS), (buffer, size, count, file)) \
	WITH_UNLOCKED(X, IO_WRITE, file, put(result, strlen(text)), int, fputs, (const char *text, FILE *file), (text, file)) \
	X(IO_WRITE, stdout, put(result, strlen(text) + 1), int, puts, (const char *text), (text)) \
	WITH_UNLOCKED(X, IO_WRITE, file, put(result, 1), int, fputc, (int byte, FILE *file), (byte, file)) \
	WITH_UNLOCKED(X, IO_WRITE, file, put(result, 1), int, putc, (int byte, FILE *file), (byte, file)) \
	X(IO_WRITE, file, put(result, 1), int, _IO_putc, (int byte, FILE *file), (byte, file)) \
	WITH_UNLOCKED(X, IO_WRITE, stdout, put(result, 1), int, putchar, (int byte), (byte)) \
	X(IO_WRITE, file, result, int, vfprintf, (FILE *file, FORMAT), (file, format, rest)) \
	X(IO_WRITE, stdout, result, int, vprintf, (FORMAT), (format, rest)) \
	X(IO_WRITE, file, result, int, __vfprintf_chk, (FILE *file, int flag, FORMAT), (file, flag, format, rest)) \
	X(IO_WRITE, stdout, result, int, __vprintf_chk, (int flag, FORMAT), (flag, format, rest)) \
	X(IO_READ, file, stream_got(file, result != EOF), int, __uflow, (FILE *file), (file)) \
	X(IO_WRITE, file, put(result, byte != EOF), int, __overflow, (FILE *file, int byte), (file, byte))

#define OTHER_CALLS(X) \
	X(fopen) X(fopen64) X(freopen) X(freopen64) X(fdopen) X(fclose) \
	X(pclose) X(vdprintf) X(__vdprintf_chk) X(__isoc99_vfscanf) X(ungetc) \
	X(fflush) X(fflush_unlocked) X(fseek) X(fseeko) X(fseeko64) X(fsetpos) \
	X(fsetpos64) X(rewind)
// clang-format on

// NOLINTBEGIN(readability-redundant-declaration)
CALLS(DECLARE)
EXPORT int __vdprintf_chk(int fd, int flag, FORMAT);
EXPORT int __isoc99_vfscanf(FILE *file, FORMAT);
EXPORT int __isoc23_vfscanf(FILE *file, FORMAT);
EXPORT int __isoc23_vscanf(FORMAT);
EXPORT int __isoc23_fscanf(FILE *file, FORMATTED);
EXPORT int __isoc23_scanf(FORMATTED);
// NOLINTEND(readability-redundant-declaration)

EXPORT_SINCE(__isoc23_scanf, "2.38");
EXPORT_SINCE(__isoc23_fscanf, "2.38");
EXPORT_SINCE(__isoc23_vscanf, "2.38");
EXPORT_SINCE(__isoc23_vfscanf, "2.38");

static struct {
	CALLS(MEMBER)
	OTHER_CALLS(REAL_MEMBER)
	REAL_MEMBER(__isoc23_vfscanf)
} real;

__attribute__((constructor)) static void
find_real(void){ CALLS(FIND) OTHER_CALLS(REAL_FIND) }

EXPORT int ungetc(int byte, FILE *file)
{
	struct io_call call = stream_begin(file);
	int result = REAL(ungetc)(byte, file);
	stream_end(file, &call);
	stream_push_back(file, result != EOF);
	return result;
}

static ssize_t wrote(FILE *file, size_t bytes)
{
	return !bytes && ferror_unlocked(file) ? -1 : (ssize_t)bytes;
}

static ssize_t got_text(FILE *file, const char *text)
{
	return stream_got(file, text ? strlen(text) : 0);
}

static ssize_t put(int result, size_t bytes)
{
	return result == EOF ? -1 : (ssize_t)bytes;
}

CALLS(STREAM_WRAPPER)

#define FLUSHER(name)                                     \
	EXPORT int name(FILE *file)                       \
	{                                                 \
		if (!file)                                \
			stream_catch_up_all();            \
		struct io_call call = stream_begin(file); \
		int result = REAL(name)(file);            \
		stream_end(file, &call);                  \
		io_end(&call, IO_OTHER, result);          \
		if (!file)                                \
			stream_catch_up_all();            \
		return result;                            \
	}

FLUSHER(fflush)
FLUSHER(fflush_unlocked)

// A seek is not traced, but it moves the pointers without moving any bytes.
#define SEEKER(name, parameters, arguments)               \
	EXPORT int name parameters                        \
	{                                                 \
		struct io_call call = stream_begin(file); \
		int result = REAL(name) arguments;        \
		stream_end(file, &call);                  \
		return result;                            \
	}

SEEKER(fseek, (FILE * file, long at, int whence), (file, at, whence))
SEEKER(fseeko, (FILE * file, off_t at, int whence), (file, at, whence))
SEEKER(fseeko64, (FILE * file, off_t at, int whence), (file, at, whence))
SEEKER(fsetpos, (FILE * file, const fpos_t *at), (file, at))
SEEKER(fsetpos64, (FILE * file, const fpos64_t *at), (file, at))

EXPORT void rewind(FILE *file)
{
	struct io_call call = stream_begin(file);
	REAL(rewind)(file);
	stream_end(file, &call);
}

#define DESCRIPTOR_PRINTER(name, parameters, arguments) \
	EXPORT int name parameters                      \
	{                                               \
		struct io_call call = io_begin(fd);     \
		int result = REAL(name) arguments;      \
		io_end(&call, IO_WRITE, result);        \
		return result;                          \
	}

DESCRIPTOR_PRINTER(vdprintf, (int fd, FORMAT), (fd, format, rest))
DESCRIPTOR_PRINTER(__vdprintf_chk, (int fd, int flag, FORMAT),
		   (fd, flag, format, rest))

// The bytes that the stream has read ahead, including any that lie behind a
// byte that was pushed back.
static off_t unread_bytes(const FILE *file)
{
	enum {
		GLIBC_IN_BACKUP = 0x100
	};
	off_t bytes = file->_IO_read_end - file->_IO_read_ptr;
	return file->_flags & GLIBC_IN_BACKUP
		       ? bytes + (file->_IO_save_end - file->_IO_save_base)
		       : bytes;
}

static void end_pipe_scan(void *argument)
{
	FILE *file = argument;
	file->_offset = -1;
	funlockfile(file);
}

// A pipe has no position, which glibc marks by an offset of -1. If the offset
// is anything else, glibc adds to it what it reads, until it meets the end of
// the input. So the stream is lent an offset of 0 while we hold its lock.
static int scan_pipe(int (*scanner)(FILE *, FORMAT), FILE *file, FORMAT,
		     off_t *bytes_ret)
{
	struct _pthread_cleanup_buffer cleanup;
	flockfile(file);
	_pthread_cleanup_push(&cleanup, end_pipe_scan, file);
	off_t unread = unread_bytes(file);
	file->_offset = 0;
	int result = scanner(file, format, rest);
	*bytes_ret = unread + MAX(file->_offset, 0) - unread_bytes(file);
	static bool noted;
	if (file->_offset < 0 && result > 0)
		erprof_tracing.note_once(
			&noted, "scanf() met the end of a pipe within a field, "
				"so the bytes of that call may be too few");
	_pthread_cleanup_pop(&cleanup, true);
	return result;
}

// scanf() returns a count of fields, not of bytes. So the bytes are taken from
// the change in the stream's position.
static int scan(int (*scanner)(FILE *, FORMAT), FILE *file, FORMAT)
{
	off_t start = stream_fd(file) < 0 ? -1 : stream_position(file), bytes;
	struct io_call call = stream_begin(file);
	if (!call.start_ns)
		return scanner(file, format, rest);
	int result;
	if (start < 0) {
		result = scan_pipe(scanner, file, format, rest, &bytes);
	} else {
		result = scanner(file, format, rest);
		bytes = stream_position(file) - start;
	}
	stream_end(file, &call);
	io_end(&call, IO_READ, stream_got(file, MAX(bytes, 0)));
	return result;
}

int __isoc99_vfscanf(FILE *file, FORMAT)
{
	return scan(REAL(__isoc99_vfscanf), file, format, rest);
}

// Only glibc 2.38 and later have this function. A failed look-up allocates, so
// it is looked up when it is first called, and not at start-up.
int __isoc23_vfscanf(FILE *file, FORMAT)
{
	if (!real.__isoc23_vfscanf)
		real.__isoc23_vfscanf = find_next("__isoc23_vfscanf")
						?: (void *)absent_sets_errno;
	return scan(real.__isoc23_vfscanf, file, format, rest);
}

// NOLINTBEGIN(readability-redundant-declaration)
EXPORT int __isoc99_vscanf(FORMAT);
// NOLINTEND(readability-redundant-declaration)

int __isoc99_vscanf(FORMAT)
{
	return __isoc99_vfscanf(stdin, format, rest);
}

int __isoc23_vscanf(FORMAT)
{
	return __isoc23_vfscanf(stdin, format, rest);
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"
// NOLINTBEGIN(readability-redundant-declaration)
VARIADIC(printf, (FORMATTED), vprintf(format, rest))
VARIADIC(fprintf, (FILE * file, FORMATTED), vfprintf(file, format, rest))
VARIADIC(dprintf, (int fd, FORMATTED), vdprintf(fd, format, rest))
VARIADIC(__printf_chk, (int flag, FORMATTED), __vprintf_chk(flag, format, rest))
VARIADIC(__fprintf_chk, (FILE * file, int flag, FORMATTED),
	 __vfprintf_chk(file, flag, format, rest))
VARIADIC(__dprintf_chk, (int fd, int flag, FORMATTED),
	 __vdprintf_chk(fd, flag, format, rest))
VARIADIC(__isoc23_scanf, (FORMATTED), __isoc23_vfscanf(stdin, format, rest))
VARIADIC(__isoc23_fscanf, (FILE * file, FORMATTED),
	 __isoc23_vfscanf(file, format, rest))
VARIADIC(__isoc99_scanf, (FORMATTED), __isoc99_vfscanf(stdin, format, rest))
VARIADIC(__isoc99_fscanf, (FILE * file, FORMATTED),
	 __isoc99_vfscanf(file, format, rest))
// NOLINTEND(readability-redundant-declaration)

// `old` is the stream that the call closes first, if any.
#define OPENER(name, old, parameters, arguments)             \
	EXPORT FILE *name parameters                         \
	{                                                    \
		stream_catch_up(old);                        \
		struct io_call call = io_begin(-1);          \
		FILE *opened = REAL(name) arguments;         \
		stream_reset(stream_fd(opened), mode);       \
		io_end_open(&call, path, stream_fd(opened)); \
		return opened;                               \
	}
#define PATH const char *path, const char *mode

OPENER(fopen, NULL, (PATH), (path, mode))
OPENER(fopen64, NULL, (PATH), (path, mode))
OPENER(freopen, file, (PATH, FILE *file), (path, mode, file))
OPENER(freopen64, file, (PATH, FILE *file), (path, mode, file))

// Calls on a stream assume that the descriptor's name is known, and do not
// check it with the kernel. So have it looked up now, as is done before a
// close.
EXPORT FILE *fdopen(int fd, const char *mode)
{
	io_begin_close(fd);
	return REAL(fdopen)(fd, mode);
}

#define CLOSER(name)                                      \
	EXPORT int name(FILE *file)                       \
	{                                                 \
		int fd = stream_fd(file);                 \
		if (fd < 0)                               \
			return REAL(name)(file);          \
		stream_catch_up(file);                    \
		stream_reset(fd, NULL);                   \
		struct io_call call = io_begin_close(fd); \
		int result = REAL(name)(file);            \
		io_end_close(&call, result);              \
		return result;                            \
	}

CLOSER(fclose)
CLOSER(pclose)
