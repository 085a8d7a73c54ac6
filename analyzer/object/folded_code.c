// A symbol table shows folded functions and aliases alike, as several symbols
// with one address. DWARF settles the matter within a compilation unit, because
// it defines each function and no alias. Otherwise the names must tell.
#include "analyzer/object/folded_code.h"

#include "analyzer/object/disassembly.h"
#include "analyzer/object/names.h"
#include "common/base/text.h"

enum {
	MAX_THUNK_SIZE = 9 // A landing pad for indirect branches, and a jump.
};

struct small_symbol {
	const char *name;
	size_t range;
};

void folded_code_deinit(struct folded_code *folded)
{
	if (folded->small_symbols)
		htab_delete(folded->small_symbols);
	vector_deinit(&folded->thunks);
	index_map_deinit(&folded->by_entry);
	vector_deinit(&folded->answers);
}

static const struct symbol *symbol_of(const struct folded_code *folded,
				      const struct address_range *range)
{
	return &folded->symtab->symbols.items[range->value];
}

// lld, mold and gold can fold code, and each signs its work. GNU ld cannot.
static bool linker_can_fold(struct folded_code *folded)
{
	if (!folded->linker_checked) {
		struct bytes text = elf_section_bytes(
			elf_file_section(folded->binary, ".comment", NULL));
		folded->linker_checked = true;
		folded->linker_can_fold =
			elf_file_section(folded->binary,
					 ".note.gnu.gold-version", NULL) ||
			(text.size &&
			 (memmem(text.data, text.size, "LLD ", 4) ||
			  memmem(text.data, text.size, "mold ", 5)));
	}
	return folded->linker_can_fold;
}

static hashval_t hash_small_symbol(const void *symbol)
{
	return htab_hash_string(((const struct small_symbol *)symbol)->name);
}

static int small_symbols_equal(const void *a, const void *b)
{
	return strcmp(((const struct small_symbol *)a)->name,
		      ((const struct small_symbol *)b)->name) == 0;
}

static const struct small_symbol *find_small_symbol(struct folded_code *folded,
						    const char *name)
{
	if (!folded->small_symbols) {
		folded->small_symbols = htab_create(64, hash_small_symbol,
						    small_symbols_equal, free);
		const struct range_index *ranges = &folded->symtab->ranges;
		vector_for_each(range, ranges) {
			if (range->end - range->start > MAX_THUNK_SIZE)
				continue;
			struct small_symbol key = {
				symbol_of(folded, range)->name,
				range - ranges->items
			};
			void **slot = htab_find_slot(folded->small_symbols,
						     &key, INSERT);
			*slot = *slot
					?: xmemdup(&key, sizeof(key),
						   sizeof(key));
		}
	}
	return htab_find(folded->small_symbols,
			 &(struct small_symbol){ .name = name });
}

// The target of the direct jump that ends a range, or 0.
static uint64_t jump_target(struct object *object,
			    const struct address_range *range)
{
	AUTO(disassembly_deinit) struct disassembly code = { 0 };
	error_destroy(disassembly_init_range(&code, object, range->start,
					     range->end));
	if (!code.instructions.count)
		return 0;
	const struct machine_instruction *last =
		&code.instructions.items[code.instructions.count - 1];
	return last->falls_through || last->is_call ? 0 : last->target;
}

// Where two identical functions need different addresses, GCC makes one of them
// a thunk, which is a jump to the other. Unlike a tail call that the programmer
// wrote, it has no code according to DWARF.
static void find_thunks(struct folded_code *folded, struct debug_info *info,
			uint64_t elf_addr)
{
	for (const char *name;
	     (name = debug_info_take_codeless(info, elf_addr));) {
		const struct small_symbol *symbol =
			find_small_symbol(folded, name);
		if (!symbol)
			continue;
		const struct address_range *range =
			&folded->symtab->ranges.items[symbol->range];
		uint64_t target = jump_target(folded->table->object, range);
		if (!target)
			continue;
		range_index_add(&folded->thunks, target, target + 1,
				symbol->range);
		range_index_sort(&folded->thunks);
	}
}

// Whether a symbol is just how the linker spells a function of the list.
static bool is_listed(const struct function_list *list, const char *symbol)
{
	// Only their hashes tell two of Rust's closures apart.
	bool is_closure = name_stem_length(symbol) && name_is_mangled(symbol);
	AUTO_FREE char *name = name_demangled(symbol);
	AUTO_FREE char *short_name = name_shortened(symbol);
	vector_for_each(function, list) {
		const char *const *names = (*function)->names;
		if (strcmp(names[NAME_MANGLED], symbol) == 0 ||
		    (!is_closure && strcmp(names[NAME_LONG], name) == 0))
			return true;
		// DWARF gave no symbol, and perhaps no parameters.
		if (!name_is_mangled(names[NAME_MANGLED]) &&
		    strcmp(names[NAME_SHORT], short_name) == 0)
			return true;
	}
	return false;
}

// Whether one name is the other with a prefix, as "je_malloc" is of "malloc".
static bool differs_by_prefix(const char *a, const char *b)
{
	const char *longer = strlen(a) > strlen(b) ? a : b;
	const char *shorter = longer == a ? b : a;
	size_t extra = strlen(longer) - strlen(shorter);
	return extra && ends_with(longer, shorter) && longer[extra - 1] == '_';
}

// Judges a C symbol by the habits of those who write aliases.
static bool looks_like_alias(const struct symbol *symbol, const char *name,
			     const struct function *function)
{
	return symbol->is_weak || *name == '_' || strchr(symbol->name, '@') ||
	       differs_by_prefix(name, function->names[NAME_MANGLED]);
}

// Programmers do not write aliases of mangled names, except that allocators do
// for operator new and delete. Thunks and transactional clones are the
// compiler's own aliases.
static bool is_own_function(const char *symbol)
{
	static const char *const prefixes[] = { "_Zn", "_Zd", "_ZT", "_ZG" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(symbol, prefixes[i]))
			return false;
	AUTO_FREE char *name = name_demangled(symbol);
	return strcmp(name, symbol) != 0;
}

static struct function *function_of_range(struct folded_code *folded,
					  const struct address_range *range)
{
	struct symbol_match match = { symbol_of(folded, range), range->start,
				      range->end, true };
	return folded->function_of_symbol(folded->context, &match);
}

// Adds the function of one more symbol for the code, unless that is an alias.
// `has_static` says that one of the code's symbols is a static function's.
static void consider_symbol(struct folded_code *folded, struct debug_info *info,
			    const struct address_range *range, bool has_static,
			    struct function_list *list)
{
	const struct symbol *symbol = symbol_of(folded, range);
	AUTO_FREE char *name = name_of_whole_function(symbol->name);
	bool is_function = is_own_function(name);
	if ((!is_function && starts_with(name, "__")) || is_listed(list, name))
		return;
	struct function *defined =
		info && !is_function && !symbol->is_weak
			? debug_info_find_definition(info, range->start, name)
			: NULL;
	// GCC gives two functions one address only if one of them is static.
	if (!defined && !is_function &&
	    (looks_like_alias(symbol, name, list->items[0]) ||
	     !((has_static && !info) || linker_can_fold(folded))))
		return;
	function_list_add(list, defined ?: function_of_range(folded, range));
}

static void add_symbols(struct folded_code *folded, struct debug_info *info,
			const struct symbol_match *match,
			struct function_list *list)
{
	const struct range_index *ranges = &folded->symtab->ranges;
	bool has_static = false;
	range_index_for_each(range, ranges, match->start) {
		const struct symbol *symbol = symbol_of(folded, range);
		has_static |= symbol->file && symbol->is_sized &&
			      *symbol->name != '_' &&
			      !strstr(symbol->name, ".localalias");
	}
	range_index_for_each(range, ranges, match->start)
		if (range->start == match->start && range->end == match->end &&
		    symbol_of(folded, range)->is_sized)
			consider_symbol(folded, info, range, has_static, list);
}

static struct function *fold(struct folded_code *folded,
			     struct debug_info *info, struct function *function,
			     uint64_t entry)
{
	struct symbol_match match;
	if (!symtab_find(folded->symtab, entry, &match) || match.start != entry)
		return NULL;
	struct function_list list = { 0 };
	vector_push(&list, function);
	if (info) {
		debug_info_add_functions_at(info, entry, &list);
		find_thunks(folded, info, entry);
	}
	if (match.has_aliases)
		add_symbols(folded, info, &match, &list);
	range_index_for_each(thunk, &folded->thunks, entry) {
		const struct address_range *range =
			&folded->symtab->ranges.items[thunk->value];
		if (!is_listed(&list, symbol_of(folded, range)->name))
			function_list_add(&list,
					  function_of_range(folded, range));
	}
	struct function *shared =
		list.count > 1 ? function_table_fold(folded->table, &list,
						     entry, match.end - entry)
			       : NULL;
	vector_deinit(&list);
	return shared;
}

struct function *folded_code_resolve(struct folded_code *folded,
				     struct debug_info *info,
				     struct function *function, uint64_t entry)
{
	uint32_t index = index_map_intern(&folded->by_entry, entry,
					  folded->answers.count);
	if (index == folded->answers.count) {
		struct function *shared = fold(folded, info, function, entry);
		vector_push(&folded->answers, shared);
	}
	return folded->answers.items[index] ?: function;
}
