#include "collector/preload/trace/table.h"

#include "common/safe/raw_syscall.h"

enum {
	FIRST_CAPACITY = 256
};

void table_clear(struct table *table)
{
	raw_unmap(table->entries, (table->mask + 1) * sizeof(*table->entries));
	*table = (struct table){ 0 };
}

static bool grow(struct table *table)
{
	size_t old_capacity = table->entries ? table->mask + 1 : 0;
	size_t capacity = old_capacity ? 2 * old_capacity : FIRST_CAPACITY;
	struct table grown = {
		raw_map(capacity * sizeof(*grown.entries),
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
		capacity - 1, table->count
	};
	if (!grown.entries)
		return false;
	for (size_t i = 0; i < old_capacity; i++) {
		struct table_entry entry = table->entries[i];
		if (entry.value)
			*table_probe(&grown, entry.key, entry.subkey) = entry;
	}
	table_clear(table);
	*table = grown;
	return true;
}

bool table_add(struct table *table, struct table_entry entry)
{
	if (table->count >= table->mask / 2 && !grow(table))
		return false;
	*table_probe(table, entry.key, entry.subkey) = entry;
	table->count++;
	return true;
}
