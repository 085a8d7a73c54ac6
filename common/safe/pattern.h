// common/safe/pattern.h: regular expressions that are safe to compile.
#ifndef ERPROF_PATTERN_H
#define ERPROF_PATTERN_H

#include <regex.h>
#include <stdbool.h>

struct pattern_fault {
	char reason[128];
};

// Compiles an extended regular expression, which the caller frees with
// regfree(). `flags` are regcomp()'s others, and `fault` is optional. It
// allocates, as regcomp() does.
//
// glibc's regcomp() recurses for each group and copies what is repeated, so a
// few bytes can overflow its stack or fill the memory. Such a pattern is
// refused here, with the limit that it exceeds.
bool pattern_compile(const char *pattern, int flags, regex_t *ret,
		     struct pattern_fault *fault);

#endif
