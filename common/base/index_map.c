#include "common/base/index_map.h"

#include "common/base/alloc.h"

void index_map_deinit(struct index_map *map)
{
	free(map->entries);
	*map = (struct index_map){ 0 };
}

void index_map_clear(struct index_map *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		map->entries[i].index = INDEX_NONE;
	map->count = 0;
}

void index_map_grow(struct index_map *map)
{
	struct index_map old = *map;
	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->entries = XNEWVEC(struct index_map_entry, map->capacity);
	memset(map->entries, 0xff, map->capacity * sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++) {
		if (old.entries[i].index != INDEX_NONE)
			*index_map_probe(map, old.entries[i].key) =
				old.entries[i];
	}
	free(old.entries);
}
