#include "collector/cli/option_values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <signal.h>

#include "collector/cli/options.h"
#include "collector/store/notes.h"
#include "common/base/alloc.h"
#include "common/safe/number.h"

enum {
	SHORTEST_PERIOD_US = 100,
	LONGEST_PERIOD_US = 1000000,
};

static const struct choice *find_choice(const char *text,
					const struct choice *choices)
{
	for (; choices->word; choices++)
		if (strcmp(choices->word, text) == 0)
			return choices;
	return NULL;
}

struct error *parse_choice(const char *text, const struct choice *choices,
			   int *ret)
{
	const struct choice *found = find_choice(text, choices);
	if (found) {
		*ret = found->value;
		return NULL;
	}
	AUTO_FREE char *words = xstrdup(choices->word);
	while ((++choices)->word)
		words = reconcat(words, words, choices[1].word ? ", " : " or ",
				 choices->word, NULL);
	return error_usage("expected %s", words);
}

struct error *parse_integer(const char *text, uint64_t least, uint64_t most,
			    const char *expected, uint64_t *ret)
{
	uint64_t value;
	if (!number_parse(text, &value) || value < least || value > most)
		return error_usage("expected %s", expected);
	*ret = value;
	return NULL;
}

// Reads a number below a billion, and moves `*text` past it. Only digits and a
// point are allowed: no sign and no exponent.
static bool take_decimal(const char **text, double *ret)
{
	const char *plain_end = *text + strspn(*text, "0123456789.");
	return number_take_real(text, ret) && *text == plain_end && *ret < 1e9;
}

struct error *parse_clock_period(const char *text, uint32_t *period_us_ret)
{
	static const struct choice rates[] = {
		{ "on", DEFAULT_CLOCK_PERIOD_US },
		{ "hi", 1000 },
		{ "high", 1000 },
		{ "h", 1000 },
		{ "lo", 100000 },
		{ "low", 100000 },
		{ "off", 0 },
		{ 0 },
	};
	static const struct choice units[] = {
		{ "", 1000 }, { "m", 1000 }, { "ms", 1000 },
		{ "u", 1 },   { "us", 1 },   { 0 },
	};
	const struct choice *rate = find_choice(text, rates);
	if (rate) {
		*period_us_ret = rate->value;
		return NULL;
	}
	double number;
	const struct choice *unit =
		take_decimal(&text, &number) ? find_choice(text, units) : NULL;
	if (!unit || number == 0)
		return error_usage("expected on, hi, lo, off, or a period of "
				   "0.1 to 1000 milliseconds");
	double wanted_us = round(number * unit->value);
	*period_us_ret = (uint32_t)MIN(MAX(wanted_us, SHORTEST_PERIOD_US),
				       LONGEST_PERIOD_US);
	if (*period_us_ret != wanted_us)
		note("the clock's period is %g ms, the nearest possible to %g",
		     *period_us_ret / 1e3, number * unit->value / 1e3);
	return NULL;
}

static bool take_duration(const char **text, uint64_t *ms_ret)
{
	double seconds;
	if (!take_decimal(text, &seconds))
		return false;
	if (**text == 'm')
		seconds *= 60;
	*text += **text == 'm' || **text == 's';
	// Round up to a millisecond, but not for the error of binary fractions,
	// which can put an exact number of milliseconds just above itself.
	*ms_ret = (uint64_t)ceil(seconds * 1000 - 1e-6);
	return true;
}

struct error *parse_window(const char *text, uint64_t *start_ms_ret,
			   uint64_t *end_ms_ret)
{
	uint64_t start_ms = 0, end_ms = 0;
	bool valid = take_duration(&text, &end_ms);
	if (valid && *text == '-') {
		start_ms = end_ms;
		end_ms = 0;
		valid = !*++text || take_duration(&text, &end_ms);
	}
	if (!valid || *text)
		return error_usage("expected END or START-END in seconds, as "
				   "in 10, 2-5 or 1m-2m");
	if (end_ms && end_ms <= start_ms)
		return error_usage("the end must come after the start");
	*start_ms_ret = start_ms;
	*end_ms_ret = end_ms;
	return NULL;
}

// Returns the signal's number, or 0 if there is no such signal.
static int signal_named(const char *name)
{
	if (strncasecmp(name, "SIG", 3) == 0)
		name += 3;
	for (int number = 1; number <= SIGRTMAX; number++) {
		AUTO_FREE char *digits = xasprintf("%d", number);
		AUTO_FREE char *real_time =
			xasprintf("RTMIN+%d", number - SIGRTMIN);
		const char *known = strsigno(number);
		if (strcmp(name, digits) == 0 ||
		    (number >= SIGRTMIN && strcasecmp(name, real_time) == 0) ||
		    (known && strcasecmp(name, known + 3) == 0))
			return number;
	}
	return strcasecmp(name, "RTMIN") == 0	? SIGRTMIN
	       : strcasecmp(name, "RTMAX") == 0 ? SIGRTMAX
						: 0;
}

struct error *parse_signal(const char *text, int *ret)
{
	static const int reserved[] = { SIGKILL, SIGSTOP, SIGCHLD, SIGURG,
					SIGSEGV, SIGBUS,  SIGILL,  SIGFPE };
	int number = signal_named(text);
	if (!number)
		return error_usage("expected a signal, such as USR1 or 10");
	// The C library keeps the numbers between SIGSYS and SIGRTMIN for
	// itself.
	bool usable = number <= SIGSYS || number >= SIGRTMIN;
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		usable &= number != reserved[i];
	if (!usable)
		return error_usage("this signal is not free; try USR1 or USR2");
	*ret = number;
	return NULL;
}
