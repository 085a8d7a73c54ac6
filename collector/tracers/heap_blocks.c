#include "collector/tracers/heap_blocks.h"

#include "common/safe/raw_syscall.h"

// The tags are in a radix tree over 48-bit addresses: two levels of pointers,
// indexed by 12 bits each, and then a leaf for each 16 MB of addresses.
enum {
	LEVEL_BITS = 12,
	LEVEL_SIZE = 1 << LEVEL_BITS,
	LEAF_BITS = 24,
	TAGS_IN_HALF_LEAF = 1 << (LEAF_BITS - 4),
};

static void *top[LEVEL_SIZE];

// Allocates a node of the tree. If another thread gets there first, its node is
// used.
static void *add_level(void **place, size_t size)
{
	void *level = raw_allocate(size), *other = NULL;
	if (!level)
		return NULL;
	raw_syscall(SYS_madvise, level, size, MADV_NOHUGEPAGE);
	if (__atomic_compare_exchange_n(place, &other, level, false,
					__ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return level;
	raw_unmap(level, size);
	return other;
}

static inline void *descend(void **level, uint64_t index, size_t size,
			    bool create)
{
	void **place = &level[index % LEVEL_SIZE];
	void *next = __atomic_load_n(place, __ATOMIC_ACQUIRE);
	return next || !create ? next : add_level(place, size);
}

uint64_t *heap_block_tag(const void *block, bool create)
{
	uint64_t address = (uint64_t)block;
	void **middle = descend(top, address >> (LEAF_BITS + LEVEL_BITS),
				sizeof(top), create);
	if (!middle)
		return NULL;
	uint64_t *leaf = descend(middle, address >> LEAF_BITS,
				 sizeof(*leaf) * 2 * TAGS_IN_HALF_LEAF, create);
	if (!leaf)
		return NULL;
	// Blocks aligned to 16 bytes use the first half of the leaf, and those
	// aligned to only 8 the second. Most allocators have none of the
	// latter, so the second half takes no memory.
	return &leaf[(address >> 4) % TAGS_IN_HALF_LEAF +
		     (address >> 3 & 1) * TAGS_IN_HALF_LEAF];
}
