#include "analyzer/object/die_names.h"

#include <dwarf.h>
#include <unistd.h>

#include "analyzer/object/code.h"
#include "analyzer/object/names.h"

// Bounds what damaged DWARF can make us follow.
enum {
	MAX_REFERENCES = 16,
	MAX_SCOPE_DEPTH = 64
};

void die_names_deinit(struct die_names *names)
{
	index_map_deinit(&names->indexes);
	vector_deinit(&names->answers);
}

static bool recall(const struct die_names *names, const void *key, void **ret)
{
	uint32_t index = index_map_find(&names->indexes, (uintptr_t)key);
	if (index != INDEX_NONE)
		*ret = names->answers.items[index];
	return index != INDEX_NONE;
}

static void *remember(struct die_names *names, const void *key,
		      const void *answer)
{
	index_map_intern(&names->indexes, (uintptr_t)key, names->answers.count);
	vector_push(&names->answers, (void *)answer);
	return (void *)answer;
}

static const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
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

// Removes "." and ".." from a path without consulting the file system, since
// the file may be on another machine.
static char *tidy_path(const char *path)
{
	char *tidy = xmalloc(strlen(path) + 2), *out = tidy;
	if (*path == '/')
		*out++ = '/';
	char *floor = out; // What ".." cannot remove.
	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");
		bool is_dots = strspn(path, ".") == length;
		bool is_up = is_dots && length == 2;
		if (is_up && out > floor) {
			for (out--; out > floor && out[-1] != '/';)
				out--;
		} else if (!is_dots || length > 1) {
			out = mempcpy(out, path, length);
			*out++ = '/';
			floor = is_up ? out : floor;
		}
		path += length;
	}
	out[out > tidy + 1 ? -1 : 0] = '\0';
	return tidy;
}

const char *die_source_path(struct die_names *names, Dwarf_Die *unit,
			    const char *name)
{
	void *known = NULL;
	if (!name || recall(names, name, &known))
		return known;

	// If the unit's compilation directory is a relative path, libdw may
	// have put it at the start of the name already.
	const char *directory = die_string(unit, DW_AT_comp_dir) ?: ".";
	size_t length = strlen(directory);
	bool is_whole =
		*name == '/' ||
		(strncmp(name, directory, length) == 0 && name[length] == '/');
	AUTO_FREE char *whole =
		is_whole ? xstrdup(name) : concat(directory, "/", name, NULL);
	AUTO_FREE char *tidy = tidy_path(whole);
	// If ".." follows a symbolic link, removing it gives the wrong path. So
	// when the tidied path does not exist, ask the file system.
	AUTO_FREE char *real = strstr(whole, "/../") && access(tidy, F_OK) < 0
				       ? realpath(whole, NULL)
				       : NULL;
	return remember(names, name,
			function_table_string(names->table, real ?: tidy));
}

// This reads the file table itself, because dwarf_decl_file() fails on file
// number 0 of DWARF 5, and aborts on split DWARF.
const char *die_file(struct die_names *names, Dwarf_Attribute *attribute)
{
	Dwarf_Word index;
	Dwarf_Die unit;
	Dwarf_Half version;
	Dwarf_Files *files;
	if (dwarf_formudata(attribute, &index) != 0 ||
	    !dwarf_cu_die(attribute->cu, &unit, &version, NULL, NULL, NULL,
			  NULL, NULL) ||
	    (index == 0 && version < 5) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return die_source_path(names, &unit,
			       dwarf_filesrc(files, index, NULL, NULL));
}

// Replaces `die` with the entry that this attribute of it refers to. Returns
// false if there is none.
static bool follow(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;
	if (!dwarf_formref_die(dwarf_attr(die, name, &attribute), &target))
		return false;
	*die = target;
	return true;
}

// Finds the entry that declares a function. That one, unlike a definition or an
// inlined copy, lies inside the namespace or class.
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	for (int i = 0; i < MAX_REFERENCES; i++) {
		if (!follow(&die, DW_AT_abstract_origin) &&
		    !follow(&die, DW_AT_specification))
			break;
	}
	return die;
}

// Moves `scope` to its child that is or contains `target`. Entries are stored
// in depth-first order, so that is the last child that does not start after
// `target`.
static bool enter_towards(Dwarf_Die *scope, const Dwarf_Die *target)
{
	Dwarf_Die child, next;
	if (dwarf_child(scope, &child) != 0)
		return false;
	while (dwarf_siblingof(&child, &next) == 0 && next.addr <= target->addr)
		child = next;
	*scope = child;
	return true;
}

static const char *scope_name(Dwarf_Die *scope, const char *function)
{
	switch (dwarf_tag(scope)) {
	case DW_TAG_namespace:
		return dwarf_diename(scope) ?: "(anonymous namespace)";
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return dwarf_diename(scope)
			       ?: strncmp(function, "operator()", 10) == 0
				  ? "{lambda}"
				  : "{unnamed type}";
	case DW_TAG_subprogram:
		return dwarf_diename(scope);
	default:
		return NULL;
	}
}

static bool has_namespaces(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);
	return language == DW_LANG_C_plus_plus ||
	       language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 ||
	       language == DW_LANG_C_plus_plus_14 || language == DW_LANG_Rust;
}

// Builds "namespace::class::name" from the entries around the declaration. It
// is needed because GCC gives no linkage name to a C++ function that other
// files cannot call.
static char *qualified_name(Dwarf_Die *die, const char *name)
{
	Dwarf_Die declaration = declaration_of(*die), scope;
	if (!dwarf_diecu(&declaration, &scope, NULL, NULL) ||
	    !has_namespaces(&scope))
		return xstrdup(name);

	char *path = xstrdup("");
	for (int depth = 0;
	     depth < MAX_SCOPE_DEPTH && enter_towards(&scope, &declaration) &&
	     scope.addr != declaration.addr;
	     depth++) {
		const char *part = scope_name(&scope, name);
		if (part)
			path = reconcat(path, path, part, "::", NULL);
	}
	return reconcat(path, path, name, NULL);
}

static struct function *intern_function(struct die_names *names, Dwarf_Die *die)
{
	const char *linkage_name =
		die_string(die, DW_AT_linkage_name)
			?: die_string(die, DW_AT_MIPS_linkage_name);
	const char *name = linkage_name ?: dwarf_diename(die);
	if (!name || !*name)
		return NULL;
	AUTO_FREE char *symbol = linkage_name ? name_of_whole_function(name)
					      : qualified_name(die, name);

	Dwarf_Attribute attribute;
	const char *file = die_file(
		names, dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
	uint32_t line = die_number(die, DW_AT_decl_line);
	// The scope keeps apart functions that have the same name. A global
	// function needs none, nor does a Go function, whose name includes its
	// package. Others are told apart by their file. Without a linkage name,
	// overloads and lambdas in one file differ only in their line.
	bool is_global = dwarf_hasattr_integrate(die, DW_AT_external) ||
			 object_is_go(names->table->object);
	AUTO_FREE char *scope = is_global ? xstrdup("")
					  : xasprintf("%s:%u", file ?: "",
						      linkage_name ? 0 : line);

	struct function *function =
		function_table_intern(names->table, symbol, scope);
	if (!function->line) {
		function->file = file ?: function->file;
		function->line = line;
	}
	return function;
}

struct function *die_function(struct die_names *names, Dwarf_Die *die)
{
	// All inlined copies of a function refer to the same abstract entry, so
	// the answer is cached under that.
	Dwarf_Die origin = *die;
	follow(&origin, DW_AT_abstract_origin);
	void *known;
	if (recall(names, origin.addr, &known))
		return known;
	return remember(names, origin.addr, intern_function(names, &origin));
}
