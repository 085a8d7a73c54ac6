// collector/tracers/heap.h: which allocations are recorded, for all the
// wrappers of the heap tracer.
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

// An allocation that heap_skips() does not skip goes between these two. If the
// first returns false, there is no need for the second, which returns `block`.
bool heap_begin(void);
void *heap_end(void *block, size_t size);

// Call before a block is given back, since another thread may get it at once.
void heap_forget(const void *block);

// The same in two steps, around a realloc() that may fail.
uint64_t heap_take_tag(const void *block);
void heap_finish_tag(const void *block, uint64_t tag, bool was_freed);

// A call that may both free one block and allocate another goes between these
// two. `old` may be NULL, and so is `block` if nothing was allocated.
struct heap_move {
	const void *old;
	uint64_t tag;
	bool is_traced;
};

static inline struct heap_move heap_begin_move(const void *old, size_t size)
{
	uint64_t tag = heap_may_know(old) ? heap_take_tag(old) : 0;
	return (struct heap_move){ old, tag,
				   !heap_skips(size) && heap_begin() };
}

static inline void heap_end_move(struct heap_move move, bool was_freed,
				 void *block, size_t size)
{
	if (move.tag)
		heap_finish_tag(move.old, move.tag, was_freed);
	if (move.is_traced)
		heap_end(block, size);
}

// Returns SIZE_MAX on overflow. The allocation then fails, so nothing is
// recorded with that size.
static inline size_t product(size_t count, size_t size)
{
	size_t bytes;
	return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

void heap_note_no_memory(void);

// In heap_malloc.c. Looks up the real allocator, and returns false if it is
// called from within that look-up.
bool heap_find_allocator(void);
// The real allocator may be another tool's wrapper, which looks up libc's
// functions on first use. This makes it do so before those are redirected.
void heap_exercise_allocator(void);

// In heap_interfaces.c. The second knows the allocators that the first found.
void heap_wrap_interfaces(void);
bool heap_is_allocator_code(const void *address);

// In heap_mmap.c.
void heap_find_mapping_functions(void);

#pragma GCC visibility pop

#endif
