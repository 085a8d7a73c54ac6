// common/safe/number.h: numbers in text that a user or a stranger wrote.
//
// Unlike strtoul(), these take no blanks and no sign, and refuse a number that
// does not fit. On failure they change nothing.
#ifndef ERPROF_NUMBER_H
#define ERPROF_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

// A digit's value, or 16 for what is not even a hexadecimal one.
// Async-signal-safe.
unsigned digit_value(char digit);

// Reads the digits at `*text`, with no prefix, and moves past them.
// Async-signal-safe.
bool number_take(const char **text, unsigned base, uint64_t *ret);

// The whole of `text`, in decimal. Async-signal-safe.
bool number_parse(const char *text, uint64_t *ret);

// The whole of `text`, in decimal or, after "0x", in hexadecimal.
// Async-signal-safe.
bool number_parse_prefixed(const char *text, uint64_t *ret);

// Reads a finite number such as "2", ".5" or "1e-3", and moves past it.
bool number_take_real(const char **text, double *ret);

// The whole of `text`: such a number, which a "%" may follow.
bool number_parse_percent(const char *text, double *ret);

#endif
