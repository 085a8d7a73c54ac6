// analyzer/profile/code_map.h: which object was mapped at an address of an
// image, at a given time.
//
// Threads may share a map.
#ifndef ERPROF_CODE_MAP_H
#define ERPROF_CODE_MAP_H

#include "analyzer/input/experiment.h"
#include "analyzer/unwind/unwinder.h"

struct code_map {
	const struct image *image;
	struct code_range *ranges; // One for each mapping, by address.
};

// Adds the image's objects to the set.
void code_map_init(struct code_map *map, const struct image *image,
		   struct object_set *objects, const char *archive);
void code_map_deinit(struct code_map *map);

// The epoch of a time is the number of mappings that the image had made by
// then. Within an epoch, the address space does not change.
size_t code_map_epoch(const struct code_map *map, uint64_t time_ns);

bool code_map_find(const struct code_map *map, size_t epoch,
		   uint64_t runtime_pc, struct code_mapping *ret);

// The object of each mapping, in no useful order; NULL for anonymous code.
struct object *code_map_object(const struct code_map *map, size_t index);

#endif
