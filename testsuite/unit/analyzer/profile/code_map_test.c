#include "analyzer/profile/code_map.h"

#include "testsuite/unit/unit.h"

enum {
	MAPPING_COUNT = 60,
	PAGE_COUNT = 24,
	PAGE = 4096
};

// The flags tell mappings apart.
static int latest_mapping(const struct image *image, uint64_t time_ns,
			  uint64_t address)
{
	int latest = -1;
	vector_for_each(mapping, &image->mappings)
		if (mapping->time_ns <= time_ns &&
		    address - mapping->start < mapping->size)
			latest = *mapping->path ? (int)mapping->flags : -1;
	return latest;
}

START_TEST(an_address_belongs_to_the_latest_mapping_over_it)
{
	uint64_t seed = _i;
	struct image image = { 0 };
	for (uint64_t i = 0; i < MAPPING_COUNT; i++)
		vector_push(&image.mappings,
			    (struct mapping_record){
				    .time_ns = 1 + i / 2,
				    .start = unit_random(&seed) % 16 * PAGE,
				    .size = unit_random(&seed) % 5 * PAGE,
				    .flags = i,
				    .path = i % 7 ? "/nonexistent/library.so"
						  : "" });
	struct object_set *objects = object_set_create();
	struct code_map map;
	code_map_init(&map, &image, objects, NULL);

	size_t wrong = 0;
	for (uint64_t time_ns = 0; time_ns < MAPPING_COUNT; time_ns++) {
		size_t epoch = code_map_epoch(&map, time_ns);
		for (uint64_t at = 0; at < PAGE_COUNT; at++) {
			uint64_t address = at * PAGE - time_ns % 2;
			struct code_mapping found;
			wrong += latest_mapping(&image, time_ns, address) !=
				 (code_map_find(&map, epoch, address, &found)
					  ? (int)found.flags
					  : -1);
		}
	}
	ck_assert_uint_eq(wrong, 0);
	code_map_deinit(&map);
	object_set_destroy(objects);
	vector_deinit(&image.mappings);
}
END_TEST

SUITE(code_map)
{
	tcase_add_loop_test(
		tests, an_address_belongs_to_the_latest_mapping_over_it, 0, 10);
}
