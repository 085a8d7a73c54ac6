// common/safe/affix.h: how a text starts and ends. Async-signal-safe.
#ifndef ERPROF_AFFIX_H
#define ERPROF_AFFIX_H

#include <stdbool.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length &&
	       strcmp(text + length - suffix_length, suffix) == 0;
}

// How many bytes to skip for the mark that Windows editors put before UTF-8.
static inline size_t byte_order_mark_length(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";
	return starts_with(text, mark) ? strlen(mark) : 0;
}

#endif
