// collector/cli/option_values.h: the kinds of value that options take.
//
// Each parser takes the whole text, and fails with a usage error.
#ifndef ERPROF_OPTION_VALUES_H
#define ERPROF_OPTION_VALUES_H

#include <stdint.h>

#include "common/base/error.h"

struct choice {
	const char *word; // NULL ends a list.
	int value;
};

struct error *parse_choice(const char *text, const struct choice *choices,
			   int *ret);

// `expected` completes "expected ...", for the error.
struct error *parse_integer(const char *text, uint64_t least, uint64_t most,
			    const char *expected, uint64_t *ret);

// "on", "hi", "lo", "off", or milliseconds; microseconds with a "u".
struct error *parse_clock_period(const char *text, uint32_t *period_us_ret);

// "END", "START-END" or "START-": seconds, or minutes with an "m".
struct error *parse_window(const char *text, uint64_t *start_ms_ret,
			   uint64_t *end_ms_ret);

// "USR1", "SIGUSR1", "RTMIN+2" or a number, of a signal that can be borrowed.
struct error *parse_signal(const char *text, int *ret);

#endif
