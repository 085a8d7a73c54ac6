// Wraps the functions by which a program maps memory for itself.
//
// An allocator may call these while it starts, and dlsym() may allocate. So
// until the real functions have been found, the system calls are made directly.
#include <stdarg.h>

#include "collector/tracers/heap.h"
#include "collector/tracers/heap_mappings.h"
#include "common/safe/raw_syscall.h"

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

#define WRAPPED(X) X(mmap) X(munmap) X(mremap) X(mprotect) X(pkey_mprotect)

static struct {
	WRAPPED(REAL_MEMBER)
} real;

void heap_find_mapping_functions(void)
{
	WRAPPED(REAL_FIND)
}

#define CALL(type, name, ...)               \
	(real.name ? real.name(__VA_ARGS__) \
		   : (type)libc_result(raw_syscall(SYS_##name, __VA_ARGS__)))

// What an allocator maps is counted when it is handed out as blocks.
static bool is_for_allocator(const void *caller)
{
	return heap_thread.is_nested || heap_is_allocator_code(caller);
}

EXPORT void *mmap(void *hint, size_t size, int protection, int flags, int fd,
		  off_t offset)
{
	void *start =
		CALL(void *, mmap, hint, size, protection, flags, fd, offset);
	if (start == MAP_FAILED)
		return start;
	enum mapping_use use = MAPPING_OTHER;
	if ((flags & MAP_ANONYMOUS) &&
	    !is_for_allocator(__builtin_return_address(0)))
		use = protection & PROT_WRITE ? MAPPING_ALLOCATED
					      : MAPPING_RESERVED;
	mappings_add(start, size, use);
	return start;
}

EXPORT __typeof__(mmap) mmap64 __attribute__((alias("mmap")));

EXPORT int munmap(void *start, size_t size)
{
	uint64_t before = mappings_serial();
	int result = CALL(int, munmap, start, size);
	if (!result)
		mappings_remove(start, size, before);
	return result;
}

// Like realloc(), this counts as a free followed by an allocation.
EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)
			       ? va_arg(rest, void *)
			       : NULL;
	va_end(rest);
	uint64_t before = mappings_serial();
	// A size of 0 asks for a second view of the same memory.
	enum mapping_use use = old_size ? mappings_use_at(old) : MAPPING_OTHER;
	void *start = CALL(void *, mremap, old, old_size, size, flags, wanted);
	if (start == MAP_FAILED)
		return start;
	if (!(flags & MREMAP_DONTUNMAP))
		mappings_remove(old, old_size, before);
	mappings_add(start, size, use);
	return start;
}

// Memory that becomes read-only or executable keeps its contents for the
// program to use, so it stays allocated.
static int follow_protection(void *start, size_t size, int protection,
			     int result)
{
	if (!result && (protection & PROT_WRITE))
		mappings_commit(start, size);
	else if (!result && protection == PROT_NONE)
		mappings_decommit(start, size);
	return result;
}

EXPORT int mprotect(void *start, size_t size, int protection)
{
	return follow_protection(start, size, protection,
				 CALL(int, mprotect, start, size, protection));
}

EXPORT int pkey_mprotect(void *start, size_t size, int protection, int key)
{
	return follow_protection(
		start, size, protection,
		CALL(int, pkey_mprotect, start, size, protection, key));
}
