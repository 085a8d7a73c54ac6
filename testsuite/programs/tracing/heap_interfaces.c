// Uses the own functions of the allocator that it is built for: -Djemalloc,
// -Dtcmalloc_minimal or -Dmimalloc. With none, it checks that none is there.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

#include "burn.h"

static void *volatile seen;

// In each version, own_functions() makes 6 allocations of 21,000 bytes in all,
// and leaks the one of 6000.
#if defined(jemalloc)
#include <jemalloc/jemalloc.h>

static void (*volatile sized_free)(void *, size_t, int) = sdallocx;
#define ALLOCATE(size) mallocx(size, 0)
#define FREE(block, size) sdallocx(block, size, 0)

FRAME static void own_functions(void)
{
	sized_free(seen = malloc(1000), 1000, 0);
	free(seen = mallocx(2000, MALLOCX_ALIGN(256)));
	dallocx(rallocx(mallocx(3000, 0), 4000, 0), 0);
	seen = mallocx(5000, 0);
	if (xallocx(seen, 1 << 30, 0, 0) >= 1 << 30)
		abort();
	sdallocx(seen, 5000, 0);
	seen = mallocx(6000, 0);
}
#elif defined(tcmalloc_minimal)
#include <gperftools/tcmalloc.h>

// The header declares these for C++ only.
void *tc_newarray(size_t size);
void tc_deletearray_sized(void *block, size_t size);
#define ALLOCATE(size) tc_malloc(size)
#define FREE(block, size) tc_free_sized(block, size)

FRAME static void own_functions(void)
{
	void *block;
	tc_free_sized(seen = malloc(1000), 1000);
	if (tc_posix_memalign(&block, 256, 2000) == 0)
		free(block);
	tc_free(tc_realloc(tc_calloc(3, 1000), 4000));
	tc_deletearray_sized(tc_newarray(5000), 5000);
	seen = tc_malloc(6000);
}
#elif defined(mimalloc)
#include <mimalloc.h>

#define ALLOCATE(size) mi_malloc(size)
#define FREE(block, size) mi_free_size(block, size)

FRAME static void own_functions(void)
{
	mi_free_size(seen = malloc(1000), 1000);
	mi_heap_t *heap = mi_heap_new();
	seen = mi_heap_malloc_aligned(heap, 2000, 1024);
	seen = mi_heap_recalloc(heap, mi_heap_calloc(heap, 3, 1000), 4, 1000);
	mi_heap_destroy(heap);
	mi_free_size_aligned(mi_new_aligned(5000, 64), 5000, 64);
	seen = mi_zalloc(6000);
}
#elif defined(C23)
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);
#define ALLOCATE(size) malloc(size)
#define FREE(block, size) free_sized(block, size)

FRAME static void own_functions(void)
{
	free_sized(seen = malloc(1000), 1000);
	free_aligned_sized(seen = aligned_alloc(16, 2000), 16, 2000);
	free_sized(seen = realloc(seen = malloc(3000), 4000), 4000);
	free(seen = malloc(5000));
	seen = malloc(6000);
}
#endif

#ifdef ALLOCATE
FRAME static void churn(void)
{
	for (int i = 0; i < 200000; i++)
		FREE(seen = ALLOCATE(100), 100);
	NO_TAIL_CALL();
}

int run(void);
int run(void)
{
	own_functions();
	churn();
	return 0;
}

int main(void)
{
	return run();
}
#else
extern void sdallocx(void) __attribute__((weak));

int main(void)
{
	return sdallocx || dlsym(RTLD_DEFAULT, "mallocx") ||
	       dlsym(RTLD_DEFAULT, "tc_malloc") ||
	       dlsym(RTLD_DEFAULT, "mi_free") || dlsym(RTLD_DEFAULT, "_Znwm") ||
	       !dlsym(RTLD_DEFAULT, "free_sized") !=
		       !dlsym(dlopen("libc.so.6", RTLD_LAZY), "free_sized");
}
#endif
