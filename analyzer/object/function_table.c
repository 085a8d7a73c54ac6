#include "analyzer/object/function_table.h"

#include <assert.h>
#include <inttypes.h>

#include "analyzer/object/names.h"
#include "common/base/alloc.h"

#include <libiberty/objalloc.h>

enum {
	MAX_FOLDED_NAMES = 3 // After the first.
};

// Both strings are interned, so keys are hashed and compared by their pointers.
struct function_key {
	const char *name, *scope;
};

struct entry {
	struct function_key key;
	struct function function;
	bool has_final_name; // No symbol would give a better one.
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
		xmalloc_failed(sizeof(*table));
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
// it where they are equal to it. Consumes `short_name`.
static void set_names(struct function_table *table, struct function *function,
		      const char *symbol, const char *long_name,
		      char *short_name)
{
	function->names[NAME_LONG] = long_name;
	function->names[NAME_SHORT] = keep_name(table, short_name, long_name);
	function->names[NAME_MANGLED] = keep_name(table, symbol, long_name);
	free(short_name);
}

// `name` is the long name, or NULL if that is just the symbol demangled.
static void name_function(struct function_table *table,
			  struct function *function, const char *symbol,
			  const char *name, const char *long_name)
{
	set_names(table, function, symbol, long_name,
		  !name		       ? name_shortened(symbol)
		  : strstr(name, "::") ? name_outline(name)
				       : xstrdup(name));
}

static const char *long_name_of(struct function_table *table,
				const char *symbol, const char *name)
{
	AUTO_FREE char *demangled = name ? NULL : name_demangled(symbol);
	return function_table_string(table, name ?: demangled);
}

// A new entry has no names yet.
static struct entry *intern_entry(struct function_table *table,
				  const char *long_name, const char *scope)
{
	struct function_key key = { long_name,
				    function_table_string(table, scope) };
	struct entry **slot =
		(struct entry **)htab_find_slot(table->functions, &key, INSERT);
	if (!*slot) {
		struct entry entry = { .key = key,
				       .function = { .object = table->object,
						     .is_local = *scope } };
		*slot = keep(table, &entry, sizeof(entry));
	}
	return *slot;
}

struct function *function_table_intern_as(struct function_table *table,
					  const char *symbol, const char *name,
					  const char *scope)
{
	// The key is the demangled name. A compiler emits several variants of a
	// C++ constructor or destructor, with different symbols, and this makes
	// them one function.
	struct entry *entry =
		intern_entry(table, long_name_of(table, symbol, name), scope);
	if (!entry->function.names[NAME_LONG])
		name_function(table, &entry->function, symbol, name,
			      entry->key.name);
	entry->has_final_name |= name != NULL;
	return &entry->function;
}

void function_table_rename(struct function_table *table,
			   struct function *function, const char *symbol,
			   const char *name)
{
	if (strcmp(function->names[NAME_MANGLED], symbol) == 0)
		return;
	const struct entry *entry =
		(void *)((char *)function - offsetof(struct entry, function));
	if (entry->has_final_name)
		function->names[NAME_MANGLED] =
			keep_name(table, symbol, function->names[NAME_LONG]);
	else
		name_function(table, function, symbol, name,
			      long_name_of(table, symbol, name));
}

void function_list_add(struct function_list *list,
		       const struct function *function)
{
	vector_for_each(known, list)
		if (*known == function)
			return;
	if (function)
		vector_push(list, function);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// "a {or identical b, c and 2 more}". The names are sorted, so that the result
// does not depend on which copy the linker kept.
static char *folded_name(const struct function_list *list,
			 enum name_style style)
{
	VECTOR(const char *) names = { 0 };
	vector_for_each(function, list)
		vector_push(&names, (*function)->names[style]);
	assert(names.count);
	vector_sort(&names, compare_texts);
	char *text = xstrdup(names.items[0]);
	size_t others = 0;
	for (size_t i = 1; i < names.count; i++) {
		if (strcmp(names.items[i], names.items[i - 1]) != 0 &&
		    ++others <= MAX_FOLDED_NAMES)
			text = reconcat(text, text,
					others == 1 ? " {or identical " : ", ",
					names.items[i], NULL);
	}
	vector_deinit(&names);
	AUTO_FREE char *rest =
		others > MAX_FOLDED_NAMES
			? xasprintf(" and %zu more}", others - MAX_FOLDED_NAMES)
			: xstrdup(others ? "}" : "");
	return reconcat(text, text, rest, NULL);
}

struct function *function_table_fold(struct function_table *table,
				     const struct function_list *list,
				     uint64_t elf_addr, uint64_t size)
{
	const struct function *kept = list->items[0];
	AUTO_FREE char *name = folded_name(list, NAME_LONG);
	AUTO_FREE char *scope = xasprintf("folded at %" PRIx64, elf_addr);
	struct entry *entry =
		intern_entry(table, function_table_string(table, name), scope);
	struct function *function = &entry->function;
	*function = *kept;
	set_names(table, function, kept->names[NAME_MANGLED], entry->key.name,
		  folded_name(list, NAME_SHORT));
	function->elf_addr = elf_addr;
	function->size = size;
	function->folded = keep(table, list->items,
				list->count * sizeof(const struct function *));
	function->folded_count = list->count;
	return function;
}

struct location *function_table_location(struct function_table *table,
					 struct location location)
{
	return keep(table, &location, sizeof(location));
}
