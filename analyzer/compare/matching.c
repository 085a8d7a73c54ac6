// Matches in three steps: it finds the inputs in which each function has
// samples, puts the functions that are the same code into groups, and merges
// the sites of each group. At each step, things are the same if a key in the
// form of a string is.
#include "analyzer/compare/matching.h"

#include <assert.h>

#include "analyzer/object/path_tail.h"
#include "analyzer/query/sites.h"
#include "common/base/text.h"

// Each `sides` in this file is a set of inputs, with one bit for each.
struct matched_function {
	const struct function *function; // NULL if the tree has none here.
	uint64_t sides;
	uint32_t name, group;
};

struct matcher {
	struct query *query;
	const struct profile *profile;
	const struct call_tree *tree;
	uint64_t *sides_of_node, *sides_of_site;
	uint64_t *sides_of_object; // By object_index().
	VECTOR(struct matched_function) functions; // By function_index.
	VECTOR(char *) keys; // The string tables only borrow their keys.
};

static void mark_node(void *context, const struct event *event)
{
	struct matcher *matcher = context;
	matcher->sides_of_node[matcher->tree->node_of_stack[event->stack]] |=
		1ULL << matcher->profile->runs.items[event->run].input;
}

// Finds the inputs whose selected events pass through each node, site and
// function.
static void find_sides(struct matcher *matcher)
{
	const struct call_tree *tree = matcher->tree;
	query_each_event(matcher->query, mark_node, matcher);
	for (size_t i = tree->nodes.count; i-- > 1;) {
		const struct call_node *node = &tree->nodes.items[i];
		uint64_t sides = matcher->sides_of_node[i];
		matcher->sides_of_node[node->parent] |= sides;
		matcher->sides_of_site[node->site] |= sides;
	}

	for (size_t i = 0; i < tree->sites.count; i++) {
		const struct site *site = &tree->sites.items[i];
		while (matcher->functions.count <= site->function_index)
			vector_push(&matcher->functions,
				    (struct matched_function){ 0 });
		struct matched_function *entry =
			&matcher->functions.items[site->function_index];
		entry->function = site->function;
		entry->sides |= matcher->sides_of_site[i];
	}
}

static void mark_object(void *context, struct object_use use)
{
	struct matcher *matcher = context;
	const struct profile *profile = matcher->profile;
	uint32_t run = profile->processes.items[use.process].run;
	if (use.role == ROLE_MAPPED)
		matcher->sides_of_object[object_index(use.object)] |=
			1ULL << profile->runs.items[run].input;
}

// The name by which objects match. The main program of every run gets the same
// key, "/", so that two builds match whatever their files are called.
static const char *object_key(const struct profile *profile,
			      const struct object *object)
{
	if (!object)
		return "";
	vector_for_each(run, &profile->runs) {
		if (!run->process_count)
			continue;
		const struct process *first =
			&profile->processes.items[run->first_process];
		if (!first->images.count)
			continue;
		const char *path = first->images.items[first->images.count - 1]
					   ->record.path;
		if (path && strcmp(path, object_path(object)) == 0)
			return "/";
	}
	return object_name(object);
}

// Code without a symbol is named by its address, as in "app+0x1234", and a
// rebuild moves it. So such a name can be matched only if all the inputs mapped
// that very object.
static bool is_unmatchable(const struct matcher *matcher,
			   const struct function *function)
{
	if (!function->object)
		return false;
	uint64_t all = UINT64_MAX >> (64 - matcher->profile->inputs.count);
	const char *object = object_name(function->object);
	const char *name = function->names[NAME_LONG];
	return matcher->sides_of_object[object_index(function->object)] !=
		       all &&
	       starts_with(name, object) &&
	       strncmp(name + strlen(object), "+0x", 3) == 0;
}

static uint32_t intern_key(struct matcher *matcher, struct string_table *table,
			   char *key)
{
	vector_push(&matcher->keys, key);
	return string_table_intern(table, key);
}

// The Fortran procedure "solve" is called "solve_" in a build without debug
// information, so it is matched by that symbol.
static const char *name_to_match(const struct function *function)
{
	const char *name = function->names[NAME_LONG];
	const char *symbol = function->names[NAME_MANGLED];
	bool is_fortran =
		function->object && (strcmp(symbol, "MAIN__") == 0 ||
				     (starts_with(symbol, name) &&
				      strcmp(symbol + strlen(name), "_") == 0));
	return is_fortran ? symbol : name;
}

// Numbers the function's name. Code that cannot be matched is replaced by its
// whole object, whose key starts with a newline to keep it apart from the names
// of functions.
static void name_function(struct matcher *matcher, struct string_table *names,
			  struct matched_function *entry)
{
	struct object *object = entry->function->object;
	const struct function *whole =
		object ? whole_object_function(matcher->query, object) : NULL;
	if (is_unmatchable(matcher, entry->function))
		entry->function = whole;
	entry->name =
		entry->function == whole
			? intern_key(
				  matcher, names,
				  xasprintf("\n%s", object_key(matcher->profile,
							       object)))
			: string_table_intern(names,
					      name_to_match(entry->function));
}

static const char *base_name(const char *path)
{
	return path ? lbasename(path) : "";
}

// Two functions of one binary can have the same name, in files of the same base
// name, such as a/util.c and b/util.c. This splits their group by as many
// trailing components of the path as it takes to tell them apart.
static void split_groups_by_folder(struct matcher *matcher)
{
	struct matched_function *all = matcher->functions.items;
	size_t count = matcher->functions.count;
	AUTO_FREE size_t *components = XCNEWVEC(size_t, count); // By group.
	// The members of each group form a linked list. A link is an index plus
	// 1, and 0 ends the list.
	AUTO_FREE size_t *last = XCNEWVEC(size_t, count);
	AUTO_FREE size_t *previous = XCNEWVEC(size_t, count);
	for (size_t i = 0; i < count; i++) {
		const struct function *function = all[i].function;
		uint32_t group = all[i].group;
		if (!function || !function->file)
			continue;
		for (size_t at = last[group]; at; at = previous[at - 1]) {
			const struct function *other = all[at - 1].function;
			size_t needed =
				path_tail_needed(function->file, other->file);
			if (other->object == function->object)
				components[group] =
					MAX(components[group], needed);
		}
		previous[i] = last[group];
		last[group] = i + 1;
	}

	struct string_table groups = { 0 };
	vector_for_each(entry, &matcher->functions) {
		if (!entry->function)
			continue;
		const char *file = entry->function->file;
		size_t needed = components[entry->group];
		entry->group = intern_key(
			matcher, &groups,
			xasprintf("%u %s", entry->group,
				  file && needed ? path_tail(file, needed)
						 : ""));
	}
	string_table_deinit(&groups);
}

// Groups functions by name. If one input has several functions of a name, as
// static functions may, the object and the file's base name must match too.
static void group_functions(struct matcher *matcher)
{
	struct string_table names = { 0 }, groups = { 0 };
	size_t count = matcher->functions.count;
	AUTO_FREE uint64_t *sides_of_name = xcalloc(count, sizeof(uint64_t));
	AUTO_FREE bool *is_shared = xcalloc(count, sizeof(bool));
	vector_for_each(entry, &matcher->functions) {
		if (!entry->function)
			continue;
		name_function(matcher, &names, entry);
		is_shared[entry->name] |=
			(sides_of_name[entry->name] & entry->sides) != 0;
		sides_of_name[entry->name] |= entry->sides;
	}
	vector_for_each(entry, &matcher->functions) {
		if (!entry->function)
			continue;
		const struct function *function = entry->function;
		bool qualify = is_shared[entry->name];
		entry->group = intern_key(
			matcher, &groups,
			xasprintf("%u %s\n%s", entry->name,
				  qualify ? object_key(matcher->profile,
						       function->object)
					  : "",
				  qualify ? base_name(function->file) : ""));
	}
	string_table_deinit(&names);
	string_table_deinit(&groups);
}

// Moves a site into `target`, the function that represents its group. A line in
// the function's own file keeps its distance from the function's first line.
static struct site translate(struct site site, const struct function *target)
{
	const struct function *source = site.function;
	if (site.line >= source->line && source->line && target->line &&
	    strcmp(base_name(site.file), base_name(source->file)) == 0) {
		site.line = target->line + (site.line - source->line);
		site.file = target->file;
	}
	site.function = target;
	return site;
}

// Builds the tree in which matching sites are one. A group is represented by
// its function from the last input, which is the one with the highest bit in
// `sides`.
static struct call_tree *group_sites(struct matcher *matcher)
{
	AUTO_FREE struct matched_function *latest =
		xcalloc(matcher->functions.count, sizeof(*latest));
	vector_for_each(entry, &matcher->functions)
		if (entry->function &&
		    entry->sides >= latest[entry->group].sides)
			latest[entry->group] = *entry;

	const struct call_tree *tree = matcher->tree;
	size_t count = tree->sites.count;
	AUTO_FREE uint32_t *group_of_site = xcalloc(count, sizeof(uint32_t));
	AUTO_FREE struct site *sites = xcalloc(count, sizeof(*sites));
	struct string_table groups = { 0 };
	for (size_t i = 0; i < count; i++) {
		struct site site = tree->sites.items[i];
		uint32_t function =
			matcher->functions.items[site.function_index].group;
		site = translate(site, latest[function].function);
		site.function_index = function;
		group_of_site[i] =
			intern_key(matcher, &groups,
				   xasprintf("%u %u %s", function, site.line,
					     base_name(site.file)));
		sites[group_of_site[i]] = site;
	}
	struct call_tree *merged =
		call_tree_regroup(matcher->query, tree, group_of_site, sites,
				  groups.strings.count);
	string_table_deinit(&groups);
	return merged;
}

struct call_tree *match_sites(struct query *query, enum granularity granularity)
{
	const struct profile *profile = query->profile;
	assert(granularity <= PER_LINE && profile->inputs.count <= MAX_SIDES);
	const struct call_tree *tree = query_tree(query, granularity);
	struct matcher matcher = {
		.query = query,
		.profile = profile,
		.tree = tree,
		.sides_of_node = xcalloc(tree->nodes.count, sizeof(uint64_t)),
		.sides_of_site = xcalloc(tree->sites.count, sizeof(uint64_t)),
		.sides_of_object = xcalloc(object_set_count(profile->objects),
					   sizeof(uint64_t)),
	};
	find_sides(&matcher);
	profile_each_object(profile, mark_object, &matcher);
	group_functions(&matcher);
	split_groups_by_folder(&matcher);
	struct call_tree *merged = group_sites(&matcher);

	free(matcher.sides_of_node);
	free(matcher.sides_of_site);
	free(matcher.sides_of_object);
	vector_deinit(&matcher.functions);
	vector_for_each(key, &matcher.keys)
		free(*key);
	vector_deinit(&matcher.keys);
	return merged;
}
