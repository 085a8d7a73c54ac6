// hwctables/study/formula.h: arithmetic over counts.
//
// + - * /, parentheses, min(), max(), constants and event names.
#ifndef ERPROF_FORMULA_H
#define ERPROF_FORMULA_H

#include <stddef.h>

#include "common/base/error.h"

enum {
	MAX_FORMULA_EVENTS = 20
};

struct formula;

// A syntax error gives its column.
struct error *formula_parse(const char *text, struct formula **ret);
void formula_destroy(struct formula *formula); // Accepts NULL.

// The length of the name that starts `text`, or 0. Any other name goes in
// braces.
size_t formula_name_length(const char *text);

// The distinct events, in order of first use.
size_t formula_event_count(const struct formula *formula);
const char *formula_event(const struct formula *formula, size_t index);

// `counts` has a value for each event, NAN for one that was not measured. The
// result is NAN where it is not available; then `*reason_ret` (optional) says
// why, in text that lasts as long as the formula. Threads may share a formula.
double formula_evaluate(const struct formula *formula, const double *counts,
			const char **reason_ret);

#endif
