// common/base/index_map.h: a hash map from 64-bit keys to 32-bit indexes.
//
// All zeros is an empty map. For keys that are strings, use libiberty's htab.
#ifndef ERPROF_INDEX_MAP_H
#define ERPROF_INDEX_MAP_H

#include <stddef.h>
#include <stdint.h>

#define INDEX_NONE UINT32_MAX

struct index_map_entry {
	uint64_t key;
	uint32_t index; // INDEX_NONE in a free entry.
};

struct index_map {
	struct index_map_entry *entries;
	size_t capacity; // Zero or a power of two.
	size_t count;
};

void index_map_deinit(struct index_map *map);
void index_map_clear(struct index_map *map); // Keeps its room.
void index_map_grow(struct index_map *map);

// The entry that holds `key`, or the free one where it belongs.
static inline struct index_map_entry *
index_map_probe(const struct index_map *map, uint64_t key)
{
	uint64_t hash = (key ^ key >> 29) * 0x9e3779b97f4a7c15;
	for (size_t at = hash >> 32;; at++) {
		struct index_map_entry *entry =
			&map->entries[at & (map->capacity - 1)];
		if (entry->index == INDEX_NONE || entry->key == key)
			return entry;
	}
}

static inline uint32_t index_map_find(const struct index_map *map, uint64_t key)
{
	return map->count ? index_map_probe(map, key)->index : INDEX_NONE;
}

// Returns the index of `key`; a new key gets `new_index`.
static inline uint32_t index_map_intern(struct index_map *map, uint64_t key,
					uint32_t new_index)
{
	if (map->count >= map->capacity / 2)
		index_map_grow(map);
	struct index_map_entry *entry = index_map_probe(map, key);
	if (entry->index == INDEX_NONE) {
		*entry = (struct index_map_entry){ key, new_index };
		map->count++;
	}
	return entry->index;
}

static inline void index_map_set(struct index_map *map, uint64_t key,
				 uint32_t index)
{
	if (index_map_intern(map, key, index) != index)
		index_map_probe(map, key)->index = index;
}

#endif
