#include "common/base/huge_heap.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>

#include "common/safe/macros.h"

enum {
	HUGE_PAGE = 2 << 20,
	// glibc serves a request of 32 MB or more with a mapping of its own,
	// and a thread's arena holds at most 64 MB. Two blocks of this size
	// stay within both limits.
	BLOCK_SIZE = 30 << 20,
	BLOCK_COUNT = 2,
};

// Allocating two large blocks makes the heap grow, and madvise() asks for huge
// pages in that range. The blocks are freed untouched, so they use no memory,
// but malloc() keeps the range and serves later requests from it.
void huge_heap_prepare(void)
{
	mallopt(M_MMAP_THRESHOLD, BLOCK_SIZE + HUGE_PAGE);
	mallopt(M_TRIM_THRESHOLD, 2 * BLOCK_COUNT * BLOCK_SIZE);
	void *blocks[BLOCK_COUNT];
	for (int i = 0; i < BLOCK_COUNT; i++) {
		blocks[i] = malloc(BLOCK_SIZE);
		uintptr_t start = ALIGN_UP((uintptr_t)blocks[i], HUGE_PAGE);
		if (blocks[i])
			madvise((void *)start, BLOCK_SIZE - HUGE_PAGE,
				MADV_HUGEPAGE);
	}
	for (int i = 0; i < BLOCK_COUNT; i++)
		free(blocks[i]);
}
