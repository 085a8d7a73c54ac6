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

#include "collector/tracers/io.h"

#undef fread_unlocked
#undef fwrite_unlocked

#define ITEMS size_t size, size_t count, FILE *file
#define FORMAT const char *format, va_list rest
#define LINE char **line, size_t *size

// Each row describes a function to wrap: its type of I/O, its stream, an
// expression for the bytes moved (negative for a failure), its return type,
// name, parameters and arguments.
// clang-format off
#define WITH_UNLOCKED(X, type, stream, bytes, result, name, parameters, arguments) \
	X(type, stream, bytes, result, name, parameters, arguments) \
	X(type, stream, bytes, result, name##_unlocked, parameters, arguments)
#define CALLS(X) \
	WITH_UNLOCKED(X, IO_READ, file, got(file, result * size), size_t, fread, (void *buffer, ITEMS), (buffer, size, count, file)) \
	X(IO_READ, file, got(file, result * size), size_t, __fread_chk, (void *buffer, size_t room, ITEMS), (buffer, room, size, count, file)) \
	X(IO_READ, file, got(file, result * size), size_t, __fread_unlocked_chk, (void *buffer, size_t room, ITEMS), (buffer, room, size, count, file)) \
	WITH_UNLOCKED(X, IO_READ, file, got_text(file, result), char *, fgets, (char *text, int size, FILE *file), (text, size, file)) \
	X(IO_READ, file, got_text(file, result), char *, __fgets_chk, (char *text, size_t room, int size, FILE *file), (text, room, size, file)) \
	X(IO_READ, file, got_text(file, result), char *, __fgets_unlocked_chk, (char *text, size_t room, int size, FILE *file), (text, room, size, file)) \
	WITH_UNLOCKED(X, IO_READ, file, got(file, result != EOF), int, fgetc, (FILE *file), (file)) \
	WITH_UNLOCKED(X, IO_READ, file, got(file, result != EOF), int, getc, (FILE *file), (file)) \
	X(IO_READ, file, got(file, result != EOF), int, _IO_getc, (FILE *file), (file)) \
	WITH_UNLOCKED(X, IO_READ, stdin, got(stdin, result != EOF), int, getchar, (void), ()) \
	X(IO_READ, file, got(file, MAX(result, 0)), ssize_t, getline, (LINE, FILE *file), (line, size, file)) \
	X(IO_READ, file, got(file, MAX(result, 0)), ssize_t, getdelim, (LINE, int end, FILE *file), (line, size, end, file)) \
	X(IO_READ, file, got(file, MAX(result, 0)), ssize_t, __getdelim, (LINE, int end, FILE *file), (line, size, end, file)) \
	WITH_UNLOCKED(X, IO_WRITE, file, got(file, result * size), size_t, fwrite, (const void *buffer, ITEMS), (buffer, size, count, file)) \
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
	WITH_UNLOCKED(X, IO_OTHER, file, result, int, fflush, (FILE *file), (file)) \
	X(IO_READ, file, uncounted(), int, __uflow, (FILE *file), (file)) \
	X(IO_WRITE, file, uncounted(), int, __overflow, (FILE *file, int byte), (file, byte))

#define OTHER_CALLS(X) \
	X(fopen) X(fopen64) X(freopen) X(freopen64) X(fdopen) X(fclose) \
	X(pclose) X(vdprintf) X(__vdprintf_chk) X(__isoc99_vfscanf) X(ungetc)
// clang-format on

#define DECLARE(type, stream, bytes, result, name, parameters, arguments) \
	EXPORT result name parameters;
#define MEMBER(type, stream, bytes, result, name, ...) REAL_MEMBER(name)
#define FIND(type, stream, bytes, result, name, ...) REAL_FIND(name)

// NOLINTBEGIN(readability-redundant-declaration)
CALLS(DECLARE)
EXPORT int __vdprintf_chk(int fd, int flag, FORMAT);
EXPORT int __isoc99_vfscanf(FILE *file, FORMAT);
EXPORT int __isoc23_vfscanf(FILE *file, FORMAT);
// NOLINTEND(readability-redundant-declaration)

static struct {
	CALLS(MEMBER)
	OTHER_CALLS(REAL_MEMBER)
	REAL_MEMBER(__isoc23_vfscanf)
} real;

__attribute__((constructor)) static void find_real(void)
{
	CALLS(FIND)
	OTHER_CALLS(REAL_FIND)
}

// The stream's descriptor, or -1 for a stream in memory. Unlike fileno(), this
// leaves errno alone.
static int fd_of(FILE *file)
{
	int saved_errno = errno, fd = file ? fileno_unlocked(file) : -1;
	errno = saved_errno;
	return fd;
}

static struct io_call begin_on(FILE *file)
{
	int fd = fd_of(file);
	struct io_call call = fd < 0 ? (struct io_call){ 0 } : io_begin(fd);
	call.fd_use_is_sure = true;
	return call;
}

// How many bytes of this descriptor were read and then pushed back by ungetc().
// They must not be counted again when they are read again, and std::cin does
// this with most of its input.
static size_t *pushed_back(int fd)
{
	static size_t counts[1 << 12];
	return &counts[(unsigned)fd % ARRAY_SIZE(counts)];
}

EXPORT int ungetc(int byte, FILE *file)
{
	int result = REAL(ungetc)(byte, file), fd = fd_of(file);
	if (result != EOF && fd >= 0)
		__atomic_add_fetch(pushed_back(fd), 1, __ATOMIC_RELAXED);
	return result;
}

// How many of the `bytes` just read had not been pushed back.
static ssize_t new_bytes(FILE *file, size_t bytes)
{
	size_t *count = pushed_back(fd_of(file));
	size_t old = MIN(bytes, __atomic_load_n(count, __ATOMIC_RELAXED));
	if (old)
		old = __atomic_exchange_n(count, 0, __ATOMIC_RELAXED);
	if (old <= bytes)
		return (ssize_t)(bytes - old);
	__atomic_add_fetch(count, old - bytes, __ATOMIC_RELAXED);
	return 0;
}

static ssize_t got(FILE *file, size_t bytes)
{
	return !bytes && ferror_unlocked(file) ? -1 : new_bytes(file, bytes);
}

static ssize_t got_text(FILE *file, const char *text)
{
	return got(file, text ? strlen(text) : 0);
}

static ssize_t put(int result, size_t bytes)
{
	return result == EOF ? -1 : (ssize_t)bytes;
}

static ssize_t uncounted(void)
{
	static bool noted;
	erprof_tracing.note_once(&noted,
				 "some bytes of stdio are not counted: those "
				 "that inlined getc_unlocked() and "
				 "putc_unlocked() move, and those that scanf() "
				 "takes from a pipe or terminal");
	return 0;
}

#define WRAPPER(type, stream, bytes, result_type, name, parameters, arguments) \
	result_type name parameters                                            \
	{                                                                      \
		struct io_call call = begin_on(stream);                        \
		result_type result = REAL(name) arguments;                     \
		if (call.start_ns)                                             \
			io_end(&call, type, bytes);                            \
		return result;                                                 \
	}

CALLS(WRAPPER)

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

static off_t position_of(FILE *file)
{
	int saved_errno = errno;
	off_t position = ftello(file);
	errno = saved_errno;
	return position;
}

// scanf() returns a count of fields, not of bytes. So the bytes are taken from
// the change in the stream's position, if it has one.
static int scan(int (*scanner)(FILE *, FORMAT), FILE *file, FORMAT)
{
	off_t start = fd_of(file) < 0 ? -1 : position_of(file);
	struct io_call call = begin_on(file);
	int result = scanner(file, format, rest);
	if (call.start_ns)
		io_end(&call, IO_READ,
		       start < 0
			       ? uncounted()
			       : new_bytes(file,
					   MAX(position_of(file) - start, 0)));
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
		REAL_FIND(__isoc23_vfscanf)
	return scan(real.__isoc23_vfscanf, file, format, rest);
}

// Defines a variadic function that passes its arguments to the va_list form,
// which is wrapped above.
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
#define FORMATTED const char *format, ...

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

#define OPENER(name, parameters, arguments)              \
	EXPORT FILE *name parameters                     \
	{                                                \
		struct io_call call = io_begin(-1);      \
		FILE *opened = REAL(name) arguments;     \
		io_end_open(&call, path, fd_of(opened)); \
		return opened;                           \
	}
#define PATH const char *path, const char *mode

OPENER(fopen, (PATH), (path, mode))
OPENER(fopen64, (PATH), (path, mode))
OPENER(freopen, (PATH, FILE *file), (path, mode, file))
OPENER(freopen64, (PATH, FILE *file), (path, mode, file))

// Calls on a stream assume that the descriptor's name is known, and do not
// check it with the kernel. So have it looked up now, as is done before a
// close.
EXPORT FILE *fdopen(int fd, const char *mode)
{
	io_begin_close(fd);
	return REAL(fdopen)(fd, mode);
}

#define CLOSER(name)                                                    \
	EXPORT int name(FILE *file)                                     \
	{                                                               \
		int fd = fd_of(file);                                   \
		if (fd < 0)                                             \
			return REAL(name)(file);                        \
		__atomic_store_n(pushed_back(fd), 0, __ATOMIC_RELAXED); \
		struct io_call call = io_begin_close(fd);               \
		int result = REAL(name)(file);                          \
		io_end_close(&call, result);                            \
		return result;                                          \
	}

CLOSER(fclose)
CLOSER(pclose)
