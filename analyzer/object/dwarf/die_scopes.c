#include "analyzer/object/dwarf/die_scopes.h"

#include <dwarf.h>

#include "common/base/text.h"

void die_scopes_deinit(struct die_scopes *scopes)
{
	vector_for_each(children, &scopes->children)
		vector_deinit(&children->addresses);
	vector_deinit(&scopes->children);
	index_map_deinit(&scopes->by_parent);
}

uint32_t die_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word number;
	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found),
			    &number) != 0)
		return 0;
	return number;
}

// Moves `scope` to its child that is or contains `target`. Entries are stored
// in depth-first order, so that is the last child that does not start after
// `target`.
static bool enter_towards(struct die_scopes *scopes, Dwarf_Die *scope,
			  const Dwarf_Die *target)
{
	uint32_t index =
		index_map_intern(&scopes->by_parent, (uintptr_t)scope->addr,
				 scopes->children.count);
	Dwarf_Die child;
	if (index == scopes->children.count) {
		vector_push(&scopes->children, (struct die_children){ 0 });
		if (dwarf_child(scope, &child) == 0)
			vector_push(&scopes->children.items[index].addresses,
				    child.addr);
	}
	struct die_children *children = &scopes->children.items[index];
	size_t count = children->addresses.count;
	if (!count)
		return false;
	child = (Dwarf_Die){ .addr = children->addresses.items[count - 1],
			     .cu = scope->cu };
	while (!children->is_complete && child.addr < target->addr) {
		children->is_complete = dwarf_siblingof(&child, &child) != 0;
		if (!children->is_complete)
			vector_push(&children->addresses, child.addr);
	}
	void **all = children->addresses.items;
	size_t after = PARTITION_POINT(i, 1, children->addresses.count,
				       all[i] <= target->addr);
	*scope = (Dwarf_Die){ .addr = all[after - 1], .cu = scope->cu };
	return true;
}

void die_scopes_find(struct die_scopes *scopes, Dwarf_Die *die,
		     struct scope_path *ret)
{
	Dwarf_Die scope = *die;
	dwarf_diecu(die, &scope, NULL, NULL);
	ret->count = 0;
	do
		ret->dies[ret->count++] = scope;
	while (ret->count < MAX_SCOPE_DEPTH &&
	       enter_towards(scopes, &scope, die) && scope.addr != die->addr);
}

Dwarf_Die *scope_path_host(struct scope_path *path, size_t count)
{
	while (count--)
		if (dwarf_tag(&path->dies[count]) == DW_TAG_subprogram)
			return &path->dies[count];
	return NULL;
}

// The type of a lambda has no name, and has an operator(). It may list only its
// constructors and destructor, which GCC calls "<lambda>" and "~<lambda>".
static bool is_lambda(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) ||
	    dwarf_diename(type))
		return false;
	Dwarf_Die member;
	for_each_child(&member, type) {
		const char *name = dwarf_diename(&member) ?: "";
		if (starts_with(name, "operator()") || strstr(name, "<lambda>"))
			return true;
	}
	return false;
}

static int compare_places(Dwarf_Die *a, Dwarf_Die *b)
{
	return COMPARE(die_number(a, DW_AT_decl_line),
		       die_number(b, DW_AT_decl_line))
		       ?: COMPARE(die_number(a, DW_AT_decl_column),
				  die_number(b, DW_AT_decl_column))
		       ?: COMPARE(a->addr, b->addr);
}

// NOLINTNEXTLINE(misc-no-recursion)
static unsigned count_lambdas_before(Dwarf_Die *scope, Dwarf_Die *lambda,
				     int depth)
{
	unsigned count = 0;
	Dwarf_Die die;
	for_each_child(&die, scope) {
		if (dwarf_tag(&die) != DW_TAG_lexical_block)
			count += is_lambda(&die) &&
				 compare_places(&die, lambda) < 0;
		else if (depth < MAX_SCOPE_DEPTH)
			count += count_lambdas_before(&die, lambda, depth + 1);
	}
	return count;
}

unsigned die_lambda_number(struct scope_path *path, size_t index)
{
	if (!index || !is_lambda(&path->dies[index]))
		return 0;
	Dwarf_Die *scope = &path->dies[index - 1];
	while (scope > path->dies && dwarf_tag(scope) == DW_TAG_lexical_block)
		scope--;
	return 1 + count_lambdas_before(scope, &path->dies[index], 0);
}

// The symbol of what is declared inside a function starts with "_ZZ".
static bool is_inside_function(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *symbol = dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	return !symbol || starts_with(symbol, "_ZZ");
}

struct line_search {
	uint32_t file, line;
	uint32_t best_line; // 0 until a function is found.
	Dwarf_Die best;
};

// NOLINTNEXTLINE(misc-no-recursion)
static void search_by_line(Dwarf_Die *scope, struct line_search *search,
			   int depth)
{
	Dwarf_Die die;
	for_each_child(&die, scope) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_namespace && depth < MAX_SCOPE_DEPTH)
			search_by_line(&die, search, depth + 1);
		if (tag != DW_TAG_subprogram ||
		    dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		// A lambda may have ended before the line, and its function
		// is a true answer in either case.
		const char *name = dwarf_diename(&die) ?: ".";
		if (starts_with(name, "operator()") && is_inside_function(&die))
			continue;
		uint32_t line = die_number(&die, DW_AT_decl_line);
		if (*name != '.' && line > search->best_line &&
		    line <= search->line &&
		    die_number(&die, DW_AT_decl_file) == search->file) {
			search->best_line = line;
			search->best = die;
		}
	}
}

bool die_function_before(Dwarf_Die *die, Dwarf_Die *ret)
{
	struct line_search search = { .file = die_number(die, DW_AT_decl_file),
				      .line = die_number(die,
							 DW_AT_decl_line) };
	Dwarf_Die unit;
	if (dwarf_diecu(die, &unit, NULL, NULL))
		search_by_line(&unit, &search, 0);
	*ret = search.best;
	return search.best_line;
}
