// Wraps the C allocator's functions.
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "collector/tracers/heap.h"

// clang-format off
#define WRAPPED(X) \
	X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) \
	X(valloc) X(pvalloc) X(free) X(malloc)
// clang-format on

static struct {
	WRAPPED(REAL_MEMBER)
} real;

// dlsym() may allocate while it is looking up the real allocator for
// us. Those blocks come from this buffer, and are never freed.
static struct {
	_Alignas(16) uint8_t bytes[8192];
	size_t used;
} early;

static bool is_early(const void *block)
{
	return (uintptr_t)block - (uintptr_t)early.bytes < sizeof(early.bytes);
}

static void *allocate_early(size_t size)
{
	if (size >= sizeof(early.bytes) - early.used)
		return NULL;
	void *block = early.bytes + early.used;
	early.used += ALIGN_UP(size + 1, 16);
	return block;
}

bool heap_find_allocator(void)
{
	static bool is_finding;
	if (!real.malloc && !is_finding) {
		is_finding = true;
		heap_find_mapping_functions();
		WRAPPED(REAL_FIND)
	}
	return real.malloc;
}

void heap_exercise_allocator(void)
{
	enum {
		ALIGNMENT = 16
	};
	void *block = NULL;
	real.free(real.malloc(1));
	real.free(real.realloc(real.calloc(1, 1), 2));
	if (real.posix_memalign(&block, ALIGNMENT, ALIGNMENT) == 0)
		real.free(block);
}

// Defines a wrapper. The traced path is a separate function, so that an
// allocation that is skipped needs no stack frame and ends in a tail call.
#define ALLOCATOR(name, parameters, arguments, size, early_block)       \
	__attribute__((noinline)) static void *traced_##name parameters \
	{                                                               \
		if (heap_begin())                                       \
			return heap_end(real.name arguments, size);     \
		return heap_find_allocator() ? real.name arguments      \
					     : (early_block);           \
	}                                                               \
	EXPORT void *name parameters                                    \
	{                                                               \
		return heap_skips(size) ? real.name arguments           \
					: traced_##name arguments;      \
	}

ALLOCATOR(malloc, (size_t size), (size), size, allocate_early(size))
ALLOCATOR(calloc, (size_t count, size_t size), (count, size),
	  product(count, size), allocate_early(product(count, size)))
ALLOCATOR(aligned_alloc, (size_t unit, size_t size), (unit, size), size, NULL)
ALLOCATOR(memalign, (size_t unit, size_t size), (unit, size), size, NULL)
ALLOCATOR(valloc, (size_t size), (size), size, NULL)
ALLOCATOR(pvalloc, (size_t size), (size), size, NULL)

EXPORT int posix_memalign(void **ret, size_t unit, size_t size)
{
	if (heap_skips(size) || !heap_begin())
		return heap_find_allocator()
			       ? real.posix_memalign(ret, unit, size)
			       : ENOMEM;
	int failure = real.posix_memalign(ret, unit, size);
	heap_end(failure ? NULL : *ret, size);
	return failure;
}

__attribute__((noinline)) static void traced_free(void *block)
{
	if (!block || is_early(block) || !heap_find_allocator())
		return;
	heap_forget(block);
	real.free(block);
}

EXPORT void free(void *block)
{
	if (heap_may_know(block) || is_early(block))
		traced_free(block);
	else
		real.free(block);
}

static void *move_early(const uint8_t *block, size_t size)
{
	void *moved = malloc(size);
	if (moved && block)
		memmove(moved, block,
			MIN(size, (size_t)(early.bytes + early.used - block)));
	return moved;
}

EXPORT void *realloc(void *block, size_t size)
{
	if (is_early(block) || !heap_find_allocator())
		return move_early(block, size);
	struct heap_move move = heap_begin_move(block, size);
	void *moved = real.realloc(block, size);
	heap_end_move(move, moved || !size, moved, size);
	return moved;
}

EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
	// Call whichever realloc() the loader has bound, since the program may
	// define its own. `volatile` keeps the compiler from calling ours
	// directly.
	static __typeof__(&realloc) volatile bound_realloc = realloc;
	return bound_realloc(block, product(count, size));
}
