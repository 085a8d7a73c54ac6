// common/base/string_table.h: numbers distinct strings from 0, as they come.
//
// All zeros is an empty table. It borrows the strings.
#ifndef ERPROF_STRING_TABLE_H
#define ERPROF_STRING_TABLE_H

#include "common/base/index_map.h"
#include "common/base/vector.h"

struct string_table {
	VECTOR(const char *) strings;
	struct index_map by_hash;
};

void string_table_deinit(struct string_table *table);
uint32_t string_table_intern(struct string_table *table, const char *string);

#endif
