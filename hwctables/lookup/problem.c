#include "hwctables/lookup/problem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool problem_set(struct problem *problem, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(problem->text, sizeof(problem->text), format, args);
	va_end(args);
	return false;
}

bool problem_wrap(struct problem *problem, const char *format, ...)
{
	struct problem context, cause = *problem;
	va_list args;
	va_start(args, format);
	vsnprintf(context.text, sizeof(context.text) / 2, format, args);
	va_end(args);
	return problem_set(problem, "%s: %s", context.text, cause.text);
}
