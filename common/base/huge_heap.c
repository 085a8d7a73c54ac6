#include "common/base/huge_heap.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>

#include "common/safe/macros.h"

enum {
	HUGE_PAGE = 2 << 20,
	// malloc() maps a block of its own from 32 MB, and a thread's heap
	// holds 64.
	BLOCK_SIZE = 30 << 20,
	BLOCK_COUNT = 2,
};

// The heap grows by the blocks, which are never touched, and keeps that room.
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
