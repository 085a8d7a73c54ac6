// collector/tracers/heap.h: which allocations are recorded, for the wrappers of
// C and of C++.
#ifndef ERPROF_TRACERS_HEAP_H
#define ERPROF_TRACERS_HEAP_H

#include "collector/tracers/wrapper.h"

#pragma GCC visibility push(hidden)

struct heap_thread {
	// A block that is smaller than this is not sampled. It is 0 whenever
	// there is more to do than subtract.
	uint64_t bytes_to_sample;
	uint64_t bytes_after_sample; // To the end of the sample's period.
	uint64_t random;
	// A wrapper is waiting for the allocator, which may build on another.
	bool is_nested;
	const void *last_block;
};

extern THREAD_LOCAL struct heap_thread heap_thread;

enum {
	HEAP_FILTER_SIZE = 1 << 14
};

// While sampling, how many recorded blocks start in the pages of each hash.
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

// Whether the allocation lies between two samples. Then it has been counted.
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

// Of heap_malloc.c. False while dlsym() is at it in this thread.
bool heap_find_allocator(void);
// Of heap_new.c.
void heap_find_operators(void);

#pragma GCC visibility pop

#endif
