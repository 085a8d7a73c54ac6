// compat/libiberty/libiberty.h: allocation, strings and argument lists.
//
// This folder declares the part of libiberty that erprof uses, for systems that
// have the library without its headers. test_configure.py checks that it is
// complete, and that it agrees with the real headers.
#ifndef ERPROF_COMPAT_LIBIBERTY_H
#define ERPROF_COMPAT_LIBIBERTY_H

#include <stddef.h>

void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xrealloc(void *old, size_t size);
void *xmemdup(const void *data, size_t size, size_t allocated_size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t most);
__attribute__((noreturn)) void xmalloc_failed(size_t size);
void xmalloc_set_program_name(const char *name);

#define XNEWVEC(type, count) ((type *)xmalloc((count) * sizeof(type)))
#define XCNEWVEC(type, count) ((type *)xcalloc(count, sizeof(type)))
#define XNEW(type) XNEWVEC(type, 1)
#define XCNEW(type) XCNEWVEC(type, 1)

char *concat(const char *first, ...);
char *reconcat(char *freed, const char *first, ...);
const char *lbasename(const char *path);
char *lrealpath(const char *path);
const char *choose_tmpdir(void);
const char *strsigno(int number);
unsigned xcrc32(const unsigned char *data, int size, unsigned start);

char **buildargv(const char *line);
char **dupargv(char *const *words);
int countargv(char *const *words);
void freeargv(char **words);

#endif
