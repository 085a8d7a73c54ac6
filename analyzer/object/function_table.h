// analyzer/object/function_table.h: one copy of each function and path of an
// object, and the memory that its answers live in.
#ifndef ERPROF_FUNCTION_TABLE_H
#define ERPROF_FUNCTION_TABLE_H

#include <stddef.h> // hashtab.h needs it first.

#include <libiberty/hashtab.h>

#include "analyzer/object/object.h"

struct function_table {
	struct object *object;
	struct objalloc *memory;
	htab_t functions, strings;
};

void function_table_init(struct function_table *table, struct object *object);
void function_table_deinit(struct function_table *table);

// Equal texts give the same pointer.
const char *function_table_string(struct function_table *table,
				  const char *text);

// The function with this symbol, once demangled, in this scope: "" for a global
// one, else any text that tells it from its namesakes.
struct function *function_table_intern(struct function_table *table,
				       const char *symbol, const char *scope);

// Changes the names that are shown, not the identity.
void function_table_rename(struct function_table *table,
			   struct function *function, const char *symbol);

struct location *function_table_location(struct function_table *table,
					 struct location location);

#endif
