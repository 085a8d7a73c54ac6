// hwctables/lookup/problem.h: why a look-up failed.
//
// The look-up also runs inside other programs, through liberprof. So it never
// prints or exits, and reports in the caller's storage, not in a `struct
// error`.
#ifndef ERPROF_PROBLEM_H
#define ERPROF_PROBLEM_H

#include <stdbool.h>

#include "common/safe/macros.h"

struct problem {
	char text[640];
};

// Both are always false, for `return problem_set(...)`.
bool problem_set(struct problem *problem, const char *format, ...)
	PRINTF_LIKE(2, 3);
bool problem_wrap(struct problem *problem, const char *format, ...)
	PRINTF_LIKE(2, 3); // "CONTEXT: TEXT".

#endif
