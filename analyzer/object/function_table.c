#include "analyzer/object/function_table.h"

#include "analyzer/object/names.h"
#include "common/base/alloc.h"

#include <libiberty/objalloc.h>

// Both strings are interned, so keys are hashed and compared by their pointers.
struct function_key {
	const char *name, *scope;
};

struct entry {
	struct function_key key;
	struct function function;
};

static hashval_t hash_key(const void *key)
{
	return iterative_hash(key, sizeof(struct function_key), 0);
}

static int keys_equal(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct function_key)) == 0;
}

static int strings_equal(const void *a, const void *b)
{
	return strcmp(a, b) == 0;
}

void function_table_init(struct function_table *table, struct object *object)
{
	table->object = object;
	table->memory = objalloc_create();
	if (!table->memory)
		xmalloc_failed(sizeof(*table->memory));
	table->functions = htab_create(256, hash_key, keys_equal, NULL);
	table->strings =
		htab_create(256, htab_hash_string, strings_equal, NULL);
}

void function_table_deinit(struct function_table *table)
{
	htab_delete(table->functions);
	htab_delete(table->strings);
	objalloc_free(table->memory);
}

static void *keep(struct function_table *table, const void *data, size_t size)
{
	void *copy = objalloc_alloc(table->memory, size);
	if (!copy)
		xmalloc_failed(size);
	return memcpy(copy, data, size);
}

const char *function_table_string(struct function_table *table,
				  const char *text)
{
	void **slot = htab_find_slot(table->strings, text, INSERT);
	if (!*slot)
		*slot = keep(table, text, strlen(text) + 1);
	return *slot;
}

static const char *keep_name(struct function_table *table, const char *name,
			     const char *long_name)
{
	if (strcmp(name, long_name) == 0)
		return long_name;
	return keep(table, name, strlen(name) + 1);
}

// `long_name` must be a string that the table owns. The other two names share
// it where they are equal to it.
static void set_names(struct function_table *table, struct function *function,
		      const char *symbol, const char *long_name)
{
	AUTO_FREE char *shortened = name_shortened(symbol);
	function->names[NAME_LONG] = long_name;
	function->names[NAME_SHORT] = keep_name(table, shortened, long_name);
	function->names[NAME_MANGLED] = keep_name(table, symbol, long_name);
}

struct function *function_table_intern(struct function_table *table,
				       const char *symbol, const char *scope)
{
	// The key is the demangled name. A compiler emits several variants of a
	// C++ constructor or destructor, with different symbols, and this makes
	// them one function.
	AUTO_FREE char *demangled = name_demangled(symbol);
	struct function_key key = { function_table_string(table, demangled),
				    function_table_string(table, scope) };
	struct entry **slot =
		(struct entry **)htab_find_slot(table->functions, &key, INSERT);
	if (!*slot) {
		struct entry entry = { .key = key,
				       .function = { .object = table->object,
						     .is_local = *scope } };
		set_names(table, &entry.function, symbol, key.name);
		*slot = keep(table, &entry, sizeof(entry));
	}
	return &(*slot)->function;
}

void function_table_rename(struct function_table *table,
			   struct function *function, const char *symbol)
{
	if (strcmp(function->names[NAME_MANGLED], symbol) == 0)
		return;
	AUTO_FREE char *demangled = name_demangled(symbol);
	set_names(table, function, symbol,
		  function_table_string(table, demangled));
}

struct location *function_table_location(struct function_table *table,
					 struct location location)
{
	return keep(table, &location, sizeof(location));
}
