#include "analyzer/profile/code_map.h"

#include <stdatomic.h>

#define BIAS_UNKNOWN UINT64_MAX

struct code_range {
	uint64_t start, end;
	uint64_t max_end; // The highest `end` of this and all earlier ranges.
	// An index in the image's mappings, which are sorted by time.
	size_t mapping;
	size_t first_with_bounds; // Of the ranges with this start and end.
	struct object *object;
	// This is found on first use, because finding it opens the file.
	_Atomic uint64_t load_bias;
};

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;
	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (a->end != b->end)
		return COMPARE(a->end, b->end);
	return COMPARE(a->mapping, b->mapping);
}

void code_map_init(struct code_map *map, const struct image *image,
		   struct object_set *objects, const char *archive)
{
	size_t count = image->mappings.count;
	struct code_range *ranges = xcalloc(count, sizeof(*ranges));
	for (size_t i = 0; i < count; i++) {
		const struct mapping_record *record = &image->mappings.items[i];
		ranges[i].start = record->start;
		ranges[i].end = record->start + record->size;
		ranges[i].mapping = i;
		// A mapping without a path is anonymous code. It has no object,
		// but still hides earlier mappings at its addresses.
		if (record->path && *record->path)
			ranges[i].object =
				object_set_add(objects, record, archive);
		atomic_init(&ranges[i].load_bias, BIAS_UNKNOWN);
	}
	qsort(ranges, count, sizeof(*ranges), compare_ranges);

	uint64_t max_end = 0;
	for (size_t i = 0; i < count; i++) {
		max_end = MAX(max_end, ranges[i].end);
		ranges[i].max_end = max_end;
		bool same_bounds = i &&
				   ranges[i].start == ranges[i - 1].start &&
				   ranges[i].end == ranges[i - 1].end;
		ranges[i].first_with_bounds =
			same_bounds ? ranges[i - 1].first_with_bounds : i;
	}
	*map = (struct code_map){ image, ranges };
}

void code_map_deinit(struct code_map *map)
{
	free(map->ranges);
}

size_t code_map_epoch(const struct code_map *map, uint64_t time_ns)
{
	const struct mapping_record *mappings = map->image->mappings.items;
	return PARTITION_POINT(i, 0, map->image->mappings.count,
			       mappings[i].time_ns <= time_ns);
}

// Finds the newest of the first `epoch` mappings that contains the PC. Ranges
// may overlap, so the search goes back from the last one that starts at or
// below the PC, until `max_end` shows that no earlier one reaches it.
static struct code_range *find_range(const struct code_map *map, size_t epoch,
				     uint64_t runtime_pc)
{
	struct code_range *ranges = map->ranges, *latest = NULL;
	size_t end = PARTITION_POINT(i, 0, map->image->mappings.count,
				     ranges[i].start <= runtime_pc);
	// A library that is loaded again and again leaves many ranges with the
	// same bounds. Each such group is in order of time, so it takes one
	// binary search.
	while (end && ranges[end - 1].max_end > runtime_pc) {
		size_t first = ranges[end - 1].first_with_bounds;
		size_t made_end = PARTITION_POINT(i, first, end,
						  ranges[i].mapping < epoch);
		if (made_end > first && ranges[first].end > runtime_pc &&
		    (!latest || ranges[made_end - 1].mapping > latest->mapping))
			latest = &ranges[made_end - 1];
		end = first;
	}
	return latest;
}

bool code_map_find(const struct code_map *map, size_t epoch,
		   uint64_t runtime_pc, struct code_mapping *ret)
{
	struct code_range *range = find_range(map, epoch, runtime_pc);
	if (!range || !range->object)
		return false;

	const struct mapping_record *record =
		&map->image->mappings.items[range->mapping];
	uint64_t bias = atomic_load(&range->load_bias);
	if (bias == BIAS_UNKNOWN) {
		bias = object_load_bias(range->object, record->start,
					record->size, record->file_offset);
		atomic_store(&range->load_bias, bias);
	}
	*ret = (struct code_mapping){ range->object, bias, record->flags };
	return true;
}

struct object *code_map_object(const struct code_map *map, size_t index)
{
	return map->ranges[index].object;
}
