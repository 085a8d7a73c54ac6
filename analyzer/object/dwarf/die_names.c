#include "analyzer/object/dwarf/die_names.h"

#include <dwarf.h>
#include <unistd.h>

#include "analyzer/object/code.h"
#include "analyzer/object/manglings.h"
#include "analyzer/object/names.h"
#include "common/base/text.h"

// Bounds what damaged DWARF can make us follow.
enum {
	MAX_REFERENCES = 16,
	MAX_NESTED_FUNCTIONS = 16
};

void die_names_deinit(struct die_names *names)
{
	index_map_deinit(&names->indexes);
	vector_deinit(&names->answers);
	die_scopes_deinit(&names->scopes);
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

static const char *linkage_name_of(Dwarf_Die *die)
{
	return die_string(die, DW_AT_linkage_name)
		       ?: die_string(die, DW_AT_MIPS_linkage_name);
}

const char *die_symbol(Dwarf_Die *die)
{
	return linkage_name_of(die) ?: dwarf_diename(die);
}

enum language {
	LANGUAGE_OTHER,
	LANGUAGE_ADA,
	LANGUAGE_CXX,
	LANGUAGE_FORTRAN,
	LANGUAGE_RUST
};

static enum language language_of(Dwarf_Die *die)
{
	Dwarf_Die unit;
	switch (dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit)
						    : 0) {
	case DW_LANG_Ada83:
	case DW_LANG_Ada95:
		return LANGUAGE_ADA;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
		return LANGUAGE_CXX;
	case DW_LANG_Fortran77:
	case DW_LANG_Fortran90:
	case DW_LANG_Fortran95:
	case DW_LANG_Fortran03:
	case DW_LANG_Fortran08:
		return LANGUAGE_FORTRAN;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	default:
		return LANGUAGE_OTHER;
	}
}

// How a function is to be named.
struct naming {
	char *symbol;
	char *name; // NULL if demangling the symbol gives it.
	bool is_linkage_name; // Else `symbol` is made of the source's names.
	bool is_global;
	Dwarf_Die place; // The entry that has its file and line.
};

static void naming_deinit(struct naming *naming)
{
	free(naming->symbol);
	free(naming->name);
}

static struct naming naming_of(struct die_names *names, Dwarf_Die *die,
			       int depth);

// The name of a function that has others inside it. A template's symbol would
// bring its return type along, so there the plain name is used.
// NOLINTNEXTLINE(misc-no-recursion)
static char *host_name(struct die_names *names, Dwarf_Die *host, int depth)
{
	const char *plain = dwarf_diename(host) ?: "";
	if (depth >= MAX_NESTED_FUNCTIONS)
		return xstrdup(plain);
	AUTO(naming_deinit)
	struct naming naming = naming_of(names, host, depth + 1);
	if (naming.name)
		return TAKE(naming.name);
	if (!naming.is_linkage_name || !ends_with(plain, ">"))
		return name_demangled(naming.symbol);
	AUTO_FREE char *outline = name_shortened(naming.symbol);
	return concat(outline, strchr(plain, '<') ?: "", NULL);
}

static char *scope_name(struct scope_path *path, size_t index)
{
	Dwarf_Die *scope = &path->dies[index];
	switch (dwarf_tag(scope)) {
	case DW_TAG_namespace:
	case DW_TAG_module:
		return xstrdup(dwarf_diename(scope) ?: "(anonymous namespace)");
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type: {
		unsigned number = die_lambda_number(path, index);
		return number ? xasprintf("{lambda#%u}", number)
			      : xstrdup(dwarf_diename(scope)
						?: "{unnamed type}");
	}
	default:
		return NULL;
	}
}

// Builds "namespace::class::name" from the entries around a declaration. GCC
// gives no linkage name to a C++ function that other files cannot call, nor to
// a contained procedure of Fortran.
// NOLINTNEXTLINE(misc-no-recursion)
static char *qualified_name(struct die_names *names, struct scope_path *path,
			    const char *name, int depth)
{
	Dwarf_Die *host = scope_path_host(path, path->count);
	char *text = host ? host_name(names, host, depth) : xstrdup("");
	for (size_t i = host ? host - path->dies + 1 : 0; i < path->count;
	     i++) {
		AUTO_FREE char *part = scope_name(path, i);
		if (part)
			text = reconcat(text, text, *text ? "::" : "", part,
					NULL);
	}
	return reconcat(text, text, *text ? "::" : "", name, NULL);
}

// Rust's legacy mangling calls every closure "{{closure}}". DWARF has their
// numbers, in names such as "{closure#1}" and "{async_fn#0}", and this puts
// them in as the v0 mangling does. Returns NULL if there is no closure.
static char *numbered_closures(struct die_names *names, Dwarf_Die *die,
			       const char *symbol)
{
	static const char word[] = "::{{closure}}";
	if (!strstr(symbol, "$u7b$closure$u7d$"))
		return NULL;
	char *name = name_demangled(symbol);
	const char *first = strstr(name, word);
	struct scope_path path = { .count = 1 };
	Dwarf_Die declaration = declaration_of(*die);
	// Finding the entries around it is slow, and is mostly not needed.
	if (first && first[strlen(word)])
		die_scopes_find(&names->scopes, &declaration, &path);
	path.dies[path.count++] = declaration;

	for (size_t i = 1; i < path.count; i++) {
		const char *own = dwarf_diename(&path.dies[i]) ?: "";
		const char *number = strchr(own, '#');
		char *at = strstr(name, word);
		if (!at || *own != '{' || !number || starts_with(own, "{impl#"))
			continue;
		char *numbered = xasprintf(
			"%.*s::{closure%.*s}%s", (int)(at - name), name,
			(int)strcspn(number, "}"), number, at + strlen(word));
		free(name);
		name = numbered;
	}
	return name;
}

// GCC describes a coroutine's body as an artificial function without a linkage
// name, whose parameter points to the frame. Returns the coroutine's symbol.
static char *coroutine_of(Dwarf_Die declaration)
{
	Dwarf_Die type;
	if (!dwarf_hasattr(&declaration, DW_AT_artificial) ||
	    dwarf_child(&declaration, &type) != 0 ||
	    !follow(&type, DW_AT_type) || !follow(&type, DW_AT_type))
		return NULL;
	return coroutine_of_frame_type(dwarf_diename(&type) ?: "");
}

// NOLINTNEXTLINE(misc-no-recursion)
static void name_from_scopes(struct die_names *names, Dwarf_Die *die,
			     enum language language, int depth,
			     struct naming *naming)
{
	Dwarf_Die declaration = declaration_of(*die);
	struct scope_path path;
	die_scopes_find(&names->scopes, &declaration, &path);
	const char *own = dwarf_diename(die) ?: "";
	char *name = qualified_name(names, &path, own, depth);
	if (language == LANGUAGE_FORTRAN) {
		naming->name = name;
		return;
	}
	free(naming->symbol);
	naming->symbol = name;
	// A lambda keeps this name even where it has a symbol, so that it is
	// called the same whether or not a build inlines it.
	if (starts_with(own, "operator()") &&
	    die_lambda_number(&path, path.count - 1)) {
		naming->name = xstrdup(name);
		naming->place = path.dies[path.count - 1];
		return;
	}

	// The body of a coroutine must become the same function as the
	// coroutine. That has a linkage name unless it is static, which an "L"
	// before its name shows.
	AUTO_FREE char *coroutine = coroutine_of(declaration);
	if (!coroutine)
		return;
	AUTO_FREE char *mark = xasprintf("L%zu%s", strlen(own), own);
	if (strstr(coroutine, mark) || strstr(coroutine, "_GLOBAL__N_") ||
	    starts_with(coroutine, "_ZZ"))
		return;
	free(naming->symbol);
	naming->symbol = TAKE(coroutine);
	naming->is_linkage_name = naming->is_global = true;
}

// Names an OpenMP region after the function in which it was written. GCC puts
// its entry inside that function's. Clang gives only the region's line.
// NOLINTNEXTLINE(misc-no-recursion)
static void name_region(struct die_names *names, Dwarf_Die *die,
			const char *region, int depth, struct naming *naming)
{
	Dwarf_Die declaration = declaration_of(*die), host;
	struct scope_path path;
	die_scopes_find(&names->scopes, &declaration, &path);
	for (size_t i = path.count; i--;) {
		// The function around it may be another region.
		if (dwarf_tag(&path.dies[i]) == DW_TAG_subprogram &&
		    !strchr(dwarf_diename(&path.dies[i]) ?: ".", '.')) {
			naming->place = path.dies[i];
			if (language_of(die) != LANGUAGE_FORTRAN)
				return;
			AUTO_FREE char *name =
				host_name(names, &path.dies[i], depth);
			naming->name = concat(name, "::", region, NULL);
			return;
		}
	}
	if (*naming->symbol == '.' && die_function_before(die, &host)) {
		// The host was found by its line, which a template's instances
		// share. So its template arguments are left out.
		AUTO_FREE char *name = host_name(names, &host, depth);
		AUTO_FREE char *outline = name_outline(name);
		naming->name = concat(strchr(name, '<') ? outline : name,
				      "::", region, NULL);
	}
}

// NOLINTNEXTLINE(misc-no-recursion)
static void name_fortran(struct die_names *names, Dwarf_Die *die, int depth,
			 struct naming *naming)
{
	naming->name = demangle_fortran(naming->symbol);
	// gfortran adds a C function "main", which calls the main program.
	if (dwarf_hasattr(die, DW_AT_main_subprogram) &&
	    strcmp(naming->symbol, "main") == 0)
		naming->name = xstrdup("MAIN__");
	if (!naming->name && dwarf_diename(die))
		name_from_scopes(names, die, LANGUAGE_FORTRAN, depth, naming);
}

// NOLINTNEXTLINE(misc-no-recursion)
static struct naming naming_of(struct die_names *names, Dwarf_Die *die,
			       int depth)
{
	const char *linkage_name = linkage_name_of(die);
	struct naming naming = {
		.symbol = linkage_name ? name_of_whole_function(linkage_name)
				       : xstrdup(dwarf_diename(die) ?: ""),
		.is_linkage_name = linkage_name,
		.is_global = dwarf_hasattr_integrate(die, DW_AT_external),
		.place = *die,
	};
	if (!*naming.symbol)
		return naming;
	enum language language = language_of(die);
	size_t host_length;
	AUTO_FREE char *region =
		demangle_openmp_region(naming.symbol, &host_length);
	if (region)
		name_region(names, die, region, depth, &naming);
	else if (language == LANGUAGE_FORTRAN)
		name_fortran(names, die, depth, &naming);
	else if (language == LANGUAGE_ADA)
		naming.name = demangle_ada(dwarf_diename(die) ?: naming.symbol);
	else if (language == LANGUAGE_RUST && linkage_name)
		naming.name = numbered_closures(names, die, naming.symbol);
	else if (language != LANGUAGE_OTHER && !linkage_name)
		name_from_scopes(names, die, language, depth, &naming);
	return naming;
}

static struct function *intern_function(struct die_names *names, Dwarf_Die *die)
{
	AUTO(naming_deinit) struct naming naming = naming_of(names, die, 0);
	if (!*naming.symbol)
		return NULL;

	Dwarf_Attribute attribute;
	const char *file = die_file(names, dwarf_attr_integrate(&naming.place,
								DW_AT_decl_file,
								&attribute));
	uint32_t line = die_number(&naming.place, DW_AT_decl_line);
	// The scope keeps apart functions that have the same name. A global
	// function needs none, nor does a Go function, whose name includes its
	// package. Others are told apart by their file. Without a linkage name,
	// overloads in one file differ only in their line.
	bool is_global = naming.is_global || object_is_go(names->table->object);
	AUTO_FREE char *scope =
		is_global ? xstrdup("")
			  : xasprintf("%s:%u", file ?: "",
				      naming.is_linkage_name ? 0 : line);

	struct function *function = function_table_intern_as(
		names->table, naming.symbol, naming.name, scope);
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
