// common/base/alloc.h: libiberty's xmalloc family, and scope cleanup for it.
#ifndef ERPROF_ALLOC_H
#define ERPROF_ALLOC_H

#include <stdlib.h>
#include <string.h>

// Or libiberty declares a basename() that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

#include "common/base/macros.h"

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
