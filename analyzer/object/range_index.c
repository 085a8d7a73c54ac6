#include "analyzer/object/range_index.h"

#include <stdbool.h>

enum {
	DIGIT_BITS = 9,
	DIGIT_VALUES = 1 << DIGIT_BITS
};

static void sort_by_digit(const struct address_range *from, size_t count,
			  unsigned shift, struct address_range *to)
{
	size_t places[DIGIT_VALUES + 1] = { 0 };
	for (size_t i = 0; i < count; i++)
		places[(from[i].start >> shift) % DIGIT_VALUES + 1]++;
	for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
}

// This is a radix sort. qsort() is not stable, and would take most of the time
// of loading a large symbol table. Digits in which all the addresses agree are
// skipped.
static void sort_by_start(struct range_index *index)
{
	uint64_t varying = 0;
	bool sorted = true;
	for (size_t i = 1; i < index->count; i++) {
		varying |= index->items[i].start ^ index->items[0].start;
		sorted &= index->items[i].start >= index->items[i - 1].start;
	}
	if (sorted)
		return;

	struct address_range *spare =
		XNEWVEC(struct address_range, index->count);
	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if ((varying >> shift) % DIGIT_VALUES == 0)
			continue;
		struct address_range *from = index->items;
		sort_by_digit(from, index->count, shift, spare);
		index->items = spare;
		spare = from;
	}
	index->capacity = index->count;
	free(spare);
}

void range_index_sort(struct range_index *index)
{
	sort_by_start(index);
	uint64_t reach = 0;
	vector_for_each(range, index) {
		reach = MAX(reach, range->end);
		range->reach = reach;
	}
}

// Searches the first `count` ranges backwards for one that holds the address.
// It can stop once `reach` shows that no earlier range extends that far.
static const struct address_range *last_holder(const struct range_index *index,
					       size_t count, uint64_t address)
{
	while (count-- && index->items[count].reach > address) {
		if (index->items[count].end > address)
			return &index->items[count];
	}
	return NULL;
}

const struct address_range *range_index_find(const struct range_index *index,
					     uint64_t address)
{
	size_t after = PARTITION_POINT(i, 0, index->count,
				       index->items[i].start <= address);
	return last_holder(index, after, address);
}

const struct address_range *
range_index_find_before(const struct range_index *index,
			const struct address_range *range, uint64_t address)
{
	return last_holder(index, range - index->items, address);
}

void range_index_narrow_gap(const struct range_index *index, uint64_t address,
			    struct address_range *gap)
{
	size_t after = PARTITION_POINT(i, 0, index->count,
				       index->items[i].start <= address);
	if (after && index->items[after - 1].reach <= address)
		gap->start = MAX(gap->start, index->items[after - 1].reach);
	if (after < index->count)
		gap->end = MIN(gap->end, index->items[after].start);
}
