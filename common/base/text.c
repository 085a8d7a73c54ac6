#include "common/base/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <wchar.h>

#include "common/base/alloc.h"

static size_t decode_utf8(const char *text, uint32_t *code_ret)
{
	static const uint32_t least_code[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	*code_ret = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;

	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t code = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	if (code < least_code[length] || code > 0x10ffff || surrogate)
		return 0;
	*code_ret = code;
	return length;
}

size_t text_utf8_length(const char *text)
{
	uint32_t code;
	return decode_utf8(text, &code);
}

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

size_t text_character_width(const char *text, size_t *length_ret)
{
	uint32_t code;
	*length_ret = decode_utf8(text, &code) ?: 1;
	if (*length_ret == 1)
		return 1;

	// Our output is UTF-8 whatever the user's locale is, so wcwidth() must
	// not go by that.
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_utf8_locale);
	locale_t previous = uselocale(utf8_locale);
	int width = wcwidth((wchar_t)code);
	uselocale(previous);
	return width < 0 ? 1 : width;
}

size_t text_width(const char *text)
{
	size_t width = 0;
	for (size_t length; *text; text += length)
		width += text_character_width(text, &length);
	return width;
}

static bool starts_with_control(const uint8_t *bytes)
{
	bool is_c1 = bytes[0] == 0xc2 && bytes[1] < 0xa0;
	return bytes[0] < 0x20 || bytes[0] == 0x7f || is_c1;
}

static char *escape(const char *text, bool keep_line_feeds)
{
	const char *plain_end = text;
	while (*plain_end >= ' ' && *plain_end <= '~')
		plain_end++;
	if (!*plain_end)
		return xstrdup(text);

	char *copy = xmalloc(strlen(text) * strlen("\\xNN") + 1);
	char *end = copy;
	while (*text) {
		size_t length = text_utf8_length(text);
		bool kept = (keep_line_feeds && *text == '\n') ||
			    !starts_with_control((const uint8_t *)text);
		if (length && kept) {
			end = mempcpy(end, text, length);
			text += length;
		} else {
			end += sprintf(end, "\\x%02x", (uint8_t)*text++);
		}
	}
	*end = '\0';
	return xrealloc(copy, end - copy + 1);
}

char *text_printable(const char *text)
{
	return escape(text, false);
}

char *text_printable_lines(const char *text)
{
	return escape(text, true);
}
