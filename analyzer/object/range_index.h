// analyzer/object/range_index.h: which address ranges hold an address.
//
// Ranges may overlap. Add them all, sort, then search. All zeros is empty.
#ifndef ERPROF_RANGE_INDEX_H
#define ERPROF_RANGE_INDEX_H

#include <stdint.h>

#include "common/base/vector.h"

struct address_range {
	uint64_t start, end;
	uint64_t reach; // The highest end of this range and those before it.
	size_t value;
};

DEFINE_VECTOR(range_index, struct address_range);

static inline void range_index_add(struct range_index *index, uint64_t start,
				   uint64_t end, size_t value)
{
	if (start < end)
		vector_push(index, { start, end, 0, value });
}

// Ranges that start together keep their order. After shortening some, sort
// again.
void range_index_sort(struct range_index *index);

// The last range that holds `address`, or NULL.
const struct address_range *range_index_find(const struct range_index *index,
					     uint64_t address);

// The last one before `range` that holds it too, or NULL.
const struct address_range *
range_index_find_before(const struct range_index *index,
			const struct address_range *range, uint64_t address);

// Shrinks `gap`, which holds `address`, so that it overlaps no range. Does
// nothing below the address if a range holds that.
void range_index_narrow_gap(const struct range_index *index, uint64_t address,
			    struct address_range *gap);

#define range_index_for_each(range, index, address)    \
	for (const struct address_range *(range) =     \
		     range_index_find(index, address); \
	     (range);                                  \
	     (range) = range_index_find_before(index, range, address))

#endif
