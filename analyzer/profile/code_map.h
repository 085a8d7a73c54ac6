// analyzer/profile/code_map.h: which object an image had at an address, when.
//
// Threads may share a map.
#ifndef ERPROF_CODE_MAP_H
#define ERPROF_CODE_MAP_H

#include "analyzer/input/experiment.h"
#include "analyzer/unwind/unwinder.h"

struct code_map {
	const struct image *image;
	struct code_range *ranges; // One a mapping, by address.
};

// Adds the image's objects to the set.
void code_map_init(struct code_map *map, const struct image *image,
		   struct object_set *objects, const char *archive);
void code_map_deinit(struct code_map *map);

// How many of the image's mappings had been made by this time.
size_t code_map_epoch(const struct code_map *map, uint64_t time_ns);

bool code_map_find(const struct code_map *map, size_t epoch,
		   uint64_t runtime_pc, struct code_mapping *ret);

// The object of each mapping, in no useful order; NULL for anonymous code.
struct object *code_map_object(const struct code_map *map, size_t index);

#endif
