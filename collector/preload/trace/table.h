// collector/preload/trace/table.h: a hash table that takes its memory from the
// kernel.
//
// All zeros is an empty one. Async-signal-safe.
#ifndef ERPROF_PRELOAD_TABLE_H
#define ERPROF_PRELOAD_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_entry {
	uint64_t key;
	uint32_t subkey;
	uint32_t value; // 0 in a free entry.
};

struct table {
	struct table_entry *entries;
	size_t mask, count;
};

void table_clear(struct table *table);

// The key must be new, and the value not 0. False if memory ran out.
bool table_add(struct table *table, struct table_entry entry);

static inline struct table_entry *table_probe(const struct table *table,
					      uint64_t key, uint32_t subkey)
{
	uint64_t hash = (key + subkey * 0x2545f491ULL) * 0x9e3779b97f4a7c15;
	for (size_t at = hash >> 32;; at++) {
		struct table_entry *entry = &table->entries[at & table->mask];
		if ((entry->key == key && entry->subkey == subkey) ||
		    !entry->value)
			return entry;
	}
}

// 0 if there is none.
static inline uint32_t table_find(const struct table *table, uint64_t key,
				  uint32_t subkey)
{
	return table->entries ? table_probe(table, key, subkey)->value : 0;
}

#endif
