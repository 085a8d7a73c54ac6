// collector/tracers/heap.h: which allocations are recorded, for the wrappers of
// C and of C++.
#ifndef ERPROF_TRACERS_HEAP_H
#define ERPROF_TRACERS_HEAP_H

#include "collector/tracers/wrapper.h"

#pragma GCC visibility push(hidden)

struct heap_thread {
	// The bytes until the next sampled one; a smaller block is skipped. It
	// stays 0 when every block is traced, and before sampling has begun.
	uint64_t bytes_to_sample;
	uint64_t bytes_after_sample; // To the end of the sample's period.
	uint64_t random;
	// A wrapper is inside the real allocator, which may call another
	// wrapper.
	bool is_nested;
	const void *last_block;
};

extern THREAD_LOCAL struct heap_thread heap_thread;

enum {
	HEAP_FILTER_SIZE = 1 << 14
};

// While sampling, few blocks are recorded, and free() must dismiss the others
// quickly. This counts the recorded blocks by a hash of their page.
extern uint32_t heap_filter[HEAP_FILTER_SIZE];
extern bool heap_is_filtered;

static inline uint32_t *heap_filter_of(const void *block)
{
	return &heap_filter[((uint64_t)block >> 12) % HEAP_FILTER_SIZE];
}

static inline bool heap_may_know(const void *block)
{
	return !heap_is_filtered ||
	       __atomic_load_n(heap_filter_of(block), __ATOMIC_RELAXED);
}

// Whether this allocation holds no sampled byte. If so, its bytes are counted,
// and there is nothing more to do.
static inline bool heap_skips(size_t size)
{
	uint64_t cost = size + !size;
	if (__builtin_expect(cost >= heap_thread.bytes_to_sample, 0))
		return false;
	heap_thread.bytes_to_sample -= cost;
	return true;
}

// Every other allocation goes between these two. If the first returns false,
// there is no need for the second, which returns `block`.
bool heap_begin(void);
void *heap_end(void *block, size_t size);

// Call before a block is given back, since another thread may get it at once.
void heap_forget(const void *block);

// The same in two steps, around a realloc() that may fail.
uint64_t heap_take_tag(const void *block);
void heap_finish_tag(const void *block, uint64_t tag, bool was_freed);

// Looks up the real allocator; in heap_malloc.c. Returns false if it is called
// from within that look-up.
bool heap_find_allocator(void);
// Looks up the real operators new and delete; in heap_new.c.
void heap_find_operators(void);

#pragma GCC visibility pop

#endif
