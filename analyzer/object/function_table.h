// analyzer/object/function_table.h: one copy of each function and path of an
// object, and the memory that its answers live in.
#ifndef ERPROF_FUNCTION_TABLE_H
#define ERPROF_FUNCTION_TABLE_H

#include <stddef.h> // hashtab.h needs it first.

#include <libiberty/hashtab.h>

#include "analyzer/object/object.h"
#include "common/base/vector.h"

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
// If `name` is not NULL, it is the long name in place of the demangled symbol,
// and renaming does not change it.
struct function *function_table_intern_as(struct function_table *table,
					  const char *symbol, const char *name,
					  const char *scope);

static inline struct function *
function_table_intern(struct function_table *table, const char *symbol,
		      const char *scope)
{
	return function_table_intern_as(table, symbol, NULL, scope);
}

// Changes the names that are shown, not the identity. `name` is optional.
void function_table_rename(struct function_table *table,
			   struct function *function, const char *symbol,
			   const char *name);

DEFINE_VECTOR(function_list, const struct function *);

// Does nothing for NULL, or for a function that the list has.
void function_list_add(struct function_list *list,
		       const struct function *function);

// The function for code that all those of the list share. It has the file and
// the symbol of the first.
struct function *function_table_fold(struct function_table *table,
				     const struct function_list *list,
				     uint64_t elf_addr, uint64_t size);

struct location *function_table_location(struct function_table *table,
					 struct location location);

#endif
