// common/base/alloc.h: libiberty's xmalloc family, and scope cleanup for it.
#ifndef ERPROF_ALLOC_H
#define ERPROF_ALLOC_H

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Or libiberty declares a basename() that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

#include "common/safe/macros.h"

// libiberty's own pair misreads %zu and %td, and then crashes on a later %s.
#define xvasprintf format_new_string
#define xasprintf print_new_string

PRINTF_LIKE(1, 0)
static inline char *xvasprintf(const char *format, va_list args)
{
	char *text;
	if (vasprintf(&text, format, args) < 0)
		xmalloc_failed(strlen(format));
	return text;
}

PRINTF_LIKE(1, 2)
static inline char *xasprintf(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

static inline void free_variable(void *variable)
{
	free(*(void **)variable);
}

#define AUTO_FREE AUTO(free_variable)

// Hands over what a guarded pointer owns, leaving it NULL.
#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

#endif
