// Wraps the wide-character functions of stdio. They return counts of
// characters, so the text is measured again to find its bytes in the file.
#include <features.h>
#undef __USE_EXTERN_INLINES

#include <limits.h>
#include <wchar.h>

#include "collector/tracers/io_stream.h"
#include "common/safe/raw_syscall.h"

#define FORMAT const wchar_t *format, va_list rest
#define FORMATTED const wchar_t *format, ...
#define LINE int size, FILE *file

// STREAM_WRAPPER describes the columns.
// clang-format off
#define CALLS(X) \
	WITH_UNLOCKED(X, IO_READ, file, got_character(file, result), wint_t, fgetwc, (FILE *file), (file)) \
	WITH_UNLOCKED(X, IO_READ, file, got_character(file, result), wint_t, getwc, (FILE *file), (file)) \
	WITH_UNLOCKED(X, IO_READ, stdin, got_character(stdin, result), wint_t, getwchar, (void), ()) \
	WITH_UNLOCKED(X, IO_READ, file, got_text(file, result), wchar_t *, fgetws, (wchar_t *text, LINE), (text, size, file)) \
	X(IO_READ, file, got_text(file, result), wchar_t *, __fgetws_chk, (wchar_t *text, size_t room, LINE), (text, room, size, file)) \
	X(IO_READ, file, got_text(file, result), wchar_t *, __fgetws_unlocked_chk, (wchar_t *text, size_t room, LINE), (text, room, size, file)) \
	WITH_UNLOCKED(X, IO_WRITE, file, put_character(file, result), wint_t, fputwc, (wchar_t character, FILE *file), (character, file)) \
	WITH_UNLOCKED(X, IO_WRITE, file, put_character(file, result), wint_t, putwc, (wchar_t character, FILE *file), (character, file)) \
	WITH_UNLOCKED(X, IO_WRITE, stdout, put_character(stdout, result), wint_t, putwchar, (wchar_t character), (character)) \
	WITH_UNLOCKED(X, IO_WRITE, file, result < 0 ? -1 : encoded_size(file, text, wcslen(text)), int, fputws, (const wchar_t *text, FILE *file), (text, file))

#define OTHER_CALLS(X) \
	X(ungetwc) X(vfwprintf) X(__vfwprintf_chk) X(__isoc99_vfwscanf)
// clang-format on

// NOLINTBEGIN(readability-redundant-declaration)
CALLS(DECLARE)
EXPORT int __vfwprintf_chk(FILE *file, int flag, FORMAT);
EXPORT int __vwprintf_chk(int flag, FORMAT);
EXPORT int __isoc99_vfwscanf(FILE *file, FORMAT);
EXPORT int __isoc23_vfwscanf(FILE *file, FORMAT);
EXPORT int __isoc99_vwscanf(FORMAT);
EXPORT int __isoc23_vwscanf(FORMAT);
EXPORT int __isoc23_fwscanf(FILE *file, FORMATTED);
EXPORT int __isoc23_wscanf(FORMATTED);
// NOLINTEND(readability-redundant-declaration)

EXPORT_SINCE(__isoc23_wscanf, "2.38");
EXPORT_SINCE(__isoc23_fwscanf, "2.38");
EXPORT_SINCE(__isoc23_vwscanf, "2.38");
EXPORT_SINCE(__isoc23_vfwscanf, "2.38");

static struct {
	CALLS(MEMBER)
	OTHER_CALLS(REAL_MEMBER)
	REAL_MEMBER(__isoc23_vfwscanf)
} real;

__attribute__((constructor)) static void find_real(void)
{
	CALLS(FIND)
	OTHER_CALLS(REAL_FIND)
}

static void note_estimate(void)
{
	static bool noted;
	erprof_tracing.note_once(
		&noted, "the bytes of some wide-character I/O are estimates, "
			"since the text was not in the locale's encoding");
}

static ssize_t encoded_size(FILE *file, const wchar_t *text, size_t count)
{
	if (stream_has_own_encoding(file))
		note_estimate();
	int saved_errno = errno;
	ssize_t size = 0;
	for (size_t i = 0; i < count; i++) {
		char bytes[MB_LEN_MAX];
		mbstate_t state = { 0 };
		ssize_t length =
			(uint32_t)text[i] < 0x80
				? 1
				: (ssize_t)wcrtomb(bytes, text[i], &state);
		// The stream writes a substitute, which is usually "?".
		if (length < 0)
			note_estimate();
		size += length < 0 ? 1 : length;
	}
	errno = saved_errno;
	return size;
}

static ssize_t put_character(FILE *file, wint_t character)
{
	wchar_t text = (wchar_t)character;
	return character == WEOF ? -1 : encoded_size(file, &text, 1);
}

static ssize_t got_character(FILE *file, wint_t character)
{
	ssize_t size = put_character(file, character);
	return stream_got(file, MAX(size, 0));
}

static ssize_t got_text(FILE *file, const wchar_t *text)
{
	return stream_got(file,
			  text ? encoded_size(file, text, wcslen(text)) : 0);
}

CALLS(STREAM_WRAPPER)

EXPORT wint_t ungetwc(wint_t character, FILE *file)
{
	wint_t result = REAL(ungetwc)(character, file);
	if (result != WEOF && &erprof_tracing)
		stream_push_back(file, put_character(file, result));
	return result;
}

// Formats the `count` characters a second time, to measure them.
static ssize_t printed_size(FILE *file, size_t count, FORMAT)
{
	wchar_t small[128];
	size_t room = (count + 1) * sizeof(wchar_t);
	wchar_t *text = room <= sizeof(small) ? small : raw_allocate(room);
	ssize_t size = (ssize_t)count;
	if (text && vswprintf(text, count + 1, format, rest) == size)
		size = encoded_size(file, text, count);
	if (text && text != small)
		raw_unmap(text, room);
	return size;
}

// `flag` is that of the checking form, or NULL for the plain one.
static int print(FILE *file, const int *flag, FORMAT)
{
	va_list again;
	va_copy(again, rest);
	int errno_before = errno;
	struct io_call call = stream_begin(file);
	int result = flag ? REAL(__vfwprintf_chk)(file, *flag, format, rest)
			  : REAL(vfwprintf)(file, format, rest);
	stream_end(file, &call);
	if (call.start_ns) {
		// "%m" must give the same text as it did the first time.
		int errno_after = errno;
		errno = errno_before;
		uint64_t end_ns = erprof_tracing.now_ns();
		ssize_t size =
			result <= 0 ? result
				    : printed_size(file, result, format, again);
		// The second formatting is not part of the call's time.
		call.start_ns += erprof_tracing.now_ns() - end_ns;
		errno = errno_after;
		io_end(&call, IO_WRITE, size);
	}
	va_end(again);
	return result;
}

EXPORT int vfwprintf(FILE *file, FORMAT)
{
	return print(file, NULL, format, rest);
}

EXPORT int vwprintf(FORMAT)
{
	return print(stdout, NULL, format, rest);
}

int __vfwprintf_chk(FILE *file, int flag, FORMAT)
{
	return print(file, &flag, format, rest);
}

int __vwprintf_chk(int flag, FORMAT)
{
	return print(stdout, &flag, format, rest);
}

static int scan(int (*scanner)(FILE *, FORMAT), FILE *file, FORMAT)
{
	off_t start = stream_fd(file) < 0 ? -1 : stream_position(file);
	struct io_call call = stream_begin(file);
	int result = scanner(file, format, rest);
	stream_end(file, &call);
	if (!call.start_ns)
		return result;
	static bool noted;
	if (start < 0)
		erprof_tracing.note_once(&noted,
					 "the bytes that wscanf() took from a "
					 "pipe or terminal are not counted");
	off_t bytes = start < 0 ? 0 : stream_position(file) - start;
	io_end(&call, IO_READ, stream_got(file, MAX(bytes, 0)));
	return result;
}

int __isoc99_vfwscanf(FILE *file, FORMAT)
{
	return scan(REAL(__isoc99_vfwscanf), file, format, rest);
}

// Like __isoc23_vfscanf(), it is looked up when it is first called.
int __isoc23_vfwscanf(FILE *file, FORMAT)
{
	if (!real.__isoc23_vfwscanf)
		real.__isoc23_vfwscanf = find_next("__isoc23_vfwscanf")
						 ?: (void *)absent_sets_errno;
	return scan(real.__isoc23_vfwscanf, file, format, rest);
}

int __isoc99_vwscanf(FORMAT)
{
	return __isoc99_vfwscanf(stdin, format, rest);
}

int __isoc23_vwscanf(FORMAT)
{
	return __isoc23_vfwscanf(stdin, format, rest);
}

// NOLINTBEGIN(readability-redundant-declaration)
VARIADIC(wprintf, (FORMATTED), print(stdout, NULL, format, rest))
VARIADIC(fwprintf, (FILE * file, FORMATTED), print(file, NULL, format, rest))
VARIADIC(__wprintf_chk, (int flag, FORMATTED),
	 print(stdout, &flag, format, rest))
VARIADIC(__fwprintf_chk, (FILE * file, int flag, FORMATTED),
	 print(file, &flag, format, rest))
VARIADIC(__isoc99_wscanf, (FORMATTED), __isoc99_vwscanf(format, rest))
VARIADIC(__isoc23_wscanf, (FORMATTED), __isoc23_vwscanf(format, rest))
VARIADIC(__isoc99_fwscanf, (FILE * file, FORMATTED),
	 __isoc99_vfwscanf(file, format, rest))
VARIADIC(__isoc23_fwscanf, (FILE * file, FORMATTED),
	 __isoc23_vfwscanf(file, format, rest))
// NOLINTEND(readability-redundant-declaration)
