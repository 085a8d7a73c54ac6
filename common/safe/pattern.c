#include "common/safe/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/safe/macros.h"
#include "common/safe/number.h"
#include "common/safe/writer.h"

// The messages below repeat these.
enum {
	MAX_GROUP_DEPTH = 50,
	MAX_OPERATORS = 1000,
};

// The last byte of the bracket expression that starts `text`.
static const char *end_of_brackets(const char *text)
{
	text += 1 + (text[1] == '^');
	for (text += *text == ']'; *text && *text != ']'; text++) {
		if (*text == '[' && text[1] && strchr(":=.", text[1])) {
			const char closing[] = { text[1], ']', '\0' };
			const char *end = strstr(text + 2, closing);
			text = end ? end + 1 : text;
		}
	}
	return *text ? text : text - 1;
}

// Reads a bound of a repetition, which may be absent or too large for any type.
static size_t take_bound(const char **at)
{
	size_t bound = 0;
	for (; digit_value(**at) < 10; ++*at)
		bound = MIN(bound * 10 + digit_value(**at), MAX_OPERATORS);
	return bound;
}

// Moves `*at` to the last byte of a repetition.
static size_t copies_made(const char **at)
{
	if (**at != '{')
		return **at == '+' ? 2 : 1;
	const char *end = *at + 1;
	size_t least = take_bound(&end);
	end += *end == ',';
	size_t most = take_bound(&end);
	*at = *end == '}' ? end : end - 1;
	return MAX(least, most) + 1;
}

// Says which limit the pattern exceeds, or returns NULL. Does not check syntax.
static const char *exceeded_limit(const char *pattern)
{
	// Plain characters cost little, unless they are copied.
	size_t size = 0, plain = 0, last_start = 0, depth = 0;
	size_t group_starts[MAX_GROUP_DEPTH];
	for (const char *at = pattern; *at; at++) {
		if (*at == '(') {
			if (depth == MAX_GROUP_DEPTH)
				return "groups may nest 50 deep";
			group_starts[depth++] = last_start = size++;
		} else if (*at == ')' && depth) {
			last_start = group_starts[--depth];
		} else if (strchr("*+?{", *at)) {
			size += (size - last_start) * (copies_made(&at) - 1) +
				1;
		} else if (*at == '\\' && isdigit((unsigned char)at[1])) {
			return "there are no back-references";
		} else {
			plain += !strchr("|^$", *at);
			last_start = size++;
			at = *at == '[' ? end_of_brackets(at)
					: at + (*at == '\\' && at[1]);
		}
		if (size - plain > MAX_OPERATORS)
			return "it may have 1000 operators and repetitions";
	}
	return NULL;
}

bool pattern_compile(const char *pattern, int flags, regex_t *ret,
		     struct pattern_fault *fault)
{
	const char *limit = exceeded_limit(pattern);
	int code = limit ? 0 : regcomp(ret, pattern, REG_EXTENDED | flags);
	if (fault && limit) {
		struct writer w =
			writer_of(fault->reason, sizeof(fault->reason));
		writer_text(&w, limit);
		writer_string(&w);
	} else if (fault && code) {
		regerror(code, ret, fault->reason, sizeof(fault->reason));
	}
	return !limit && !code;
}
