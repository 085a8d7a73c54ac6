// common/safe/pattern.h: regular expressions that are safe to compile.
#ifndef ERPROF_PATTERN_H
#define ERPROF_PATTERN_H

// glibc's regcomp() recurses for each group and copies what is repeated, so a
// few bytes can overflow its stack or fill the memory. Returns NULL for an
// extended regular expression that does neither, and else which limit it
// exceeds. Does not check the syntax.
const char *pattern_excess(const char *pattern);

#endif
