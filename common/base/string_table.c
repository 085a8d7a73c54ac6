#include "common/base/string_table.h"

#include <libiberty/hashtab.h>

void string_table_deinit(struct string_table *table)
{
	vector_deinit(&table->strings);
	index_map_deinit(&table->by_hash);
}

uint32_t string_table_intern(struct string_table *table, const char *string)
{
	// The key is the hash. If a different string has that key already, try
	// the next key in the upper half, which no hash uses.
	for (uint64_t key = htab_hash_string(string);; key += 1ULL << 32) {
		uint32_t index = index_map_intern(&table->by_hash, key,
						  table->strings.count);
		if (index == table->strings.count)
			vector_push(&table->strings, string);
		if (strcmp(table->strings.items[index], string) == 0)
			return index;
	}
}
