#include "collector/engine/target/address_space.h"

void address_space_deinit(struct address_space *space)
{
	vector_for_each(region, &space->regions)
		free(region->path);
	vector_deinit(&space->regions);
}

struct address_space address_space_copy(const struct address_space *space)
{
	struct address_space copy = { 0 };
	vector_for_each(region, &space->regions) {
		struct code_region own = *region;
		own.path = xstrdup(own.path);
		own.unwritten = own.path[0];
		vector_push(&copy.regions, own);
	}
	return copy;
}

static size_t first_ending_after(const struct address_space *space,
				 uint64_t address)
{
	return PARTITION_POINT(i, 0, space->regions.count,
			       space->regions.items[i].end <= address);
}

// Returns a part of `region`, with a copy of its path.
static struct code_region part_of(struct code_region region, uint64_t start,
				  uint64_t end)
{
	region.file_offset += start - region.start;
	region.start = start;
	region.end = end;
	region.path = xstrdup(region.path);
	return region;
}

struct address_space address_space_copy_files(const struct address_space *space,
					      uint64_t start, uint64_t end)
{
	struct address_space copy = { 0 };
	const struct code_region *all = space->regions.items;
	for (size_t i = first_ending_after(space, start);
	     i < space->regions.count && all[i].start < end; i++)
		if (all[i].path[0] == '/')
			vector_push(&copy.regions,
				    part_of(all[i], MAX(all[i].start, start),
					    MIN(all[i].end, end)));
	return copy;
}

void address_space_add(struct address_space *space, struct code_region region)
{
	// A new region in the middle of an old one makes three of one.
	vector_reserve(&space->regions, space->regions.count + 2);
	struct code_region *all = space->regions.items;
	size_t count = space->regions.count;
	size_t first = first_ending_after(space, region.start), end = first;
	// Generated code needs a mapping record only where it replaces a file.
	// Without one, `analyze` would go on naming those addresses from the
	// file.
	region.unwritten = region.path[0];
	for (; end < count && all[end].start < region.end; end++)
		region.unwritten |= all[end].path[0] || all[end].unwritten;

	struct code_region parts[3];
	size_t part_count = 0;
	if (first < end && all[first].start < region.start)
		parts[part_count++] =
			part_of(all[first], all[first].start, region.start);
	parts[part_count++] = region;
	if (first < end && all[end - 1].end > region.end)
		parts[part_count++] =
			part_of(all[end - 1], region.end, all[end - 1].end);

	for (size_t i = first; i < end; i++)
		free(all[i].path);
	memmove(all + first + part_count, all + end,
		(count - end) * sizeof(*all));
	memcpy(all + first, parts, part_count * sizeof(*all));
	space->regions.count = count - (end - first) + part_count;
}

struct code_region *address_space_find(const struct address_space *space,
				       uint64_t address)
{
	size_t at = first_ending_after(space, address);
	bool found = at < space->regions.count &&
		     space->regions.items[at].start <= address;
	return found ? &space->regions.items[at] : NULL;
}
