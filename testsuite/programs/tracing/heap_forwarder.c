// A library that stands in front of libc's allocator, as many tools do, and
// finds libc's functions on first use. It also has C23's sized frees.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

void __libc_free(void *block);
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

void *malloc(size_t size)
{
	static void *(*next)(size_t);
	if (!next)
		next = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
	return next(size);
}

void free_sized(void *block, size_t size)
{
	__libc_free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
	__libc_free(block);
}
