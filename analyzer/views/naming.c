#include "analyzer/views/naming.h"

#include <ctype.h>
#include <inttypes.h>
#include <libiberty/hashtab.h>

#include "analyzer/object/names.h"
#include "analyzer/object/path_tail.h"
#include "common/safe/affix.h"
#include "common/safe/number.h"
#include "common/safe/suggest.h"

enum {
	MAX_LISTED_CHOICES = 40,
};

// The functions that share one name, such as static functions in different
// files. It is a list with an entry for each distinct object and file.
struct namesakes {
	const char *name;
	const struct function *first;
	struct namesakes *next;
	struct clash clash;
};

static hashval_t hash_namesakes(const void *entry)
{
	return htab_hash_string(((const struct namesakes *)entry)->name);
}

static int equal_namesakes(const void *a, const void *b)
{
	return strcmp(((const struct namesakes *)a)->name,
		      ((const struct namesakes *)b)->name) == 0;
}

// Adds a function to the list for its name, and updates what a label must show
// to tell them all apart: the object, or enough of the file's path.
static void add_namesake(struct namesakes *all, struct namesakes *added)
{
	const struct function *function = added->first;
	all->clash.across_objects |= all->first->object != function->object;
	for (struct namesakes *known = all; known; known = known->next) {
		if (known->first->object != function->object)
			continue;
		const char *file = known->first->file;
		size_t needed = path_tail_needed(file, function->file);
		if (!needed && !file == !function->file)
			return;
		all->clash.components =
			MAX(all->clash.components, MAX(needed, 1));
	}
	added->next = all->next;
	all->next = added;
}

// Works out for each function of the tree whether another has the same name.
static void find_clashes(struct labeller *labeller)
{
	const struct call_tree *tree = labeller->tree;
	size_t function_count = 0;
	vector_for_each(site, &tree->sites)
		function_count = MAX(function_count, site->function_index + 1);
	AUTO_FREE struct namesakes *own =
		XCNEWVEC(struct namesakes, function_count);
	AUTO_FREE struct namesakes **shared =
		XCNEWVEC(struct namesakes *, function_count);
	htab_t names = htab_create(2 * function_count, hash_namesakes,
				   equal_namesakes, NULL);
	vector_for_each(site, &tree->sites) {
		const struct function *function = site->function;
		uint32_t index = site->function_index;
		if (shared[index])
			continue;
		own[index].name =
			analysis_function_name(labeller->analysis, function);
		own[index].first = function;
		void **slot = htab_find_slot(names, &own[index], INSERT);
		if (!*slot)
			*slot = &own[index];
		shared[index] = *slot;
		add_namesake(shared[index], &own[index]);
	}
	htab_delete(names);
	labeller->clashes = XCNEWVEC(struct clash, function_count);
	for (size_t i = 0; i < function_count; i++)
		if (shared[i])
			labeller->clashes[i] = shared[i]->clash;
}

void labeller_init(struct labeller *labeller, const struct analysis *analysis,
		   const struct call_tree *tree, enum granularity granularity,
		   struct report *report)
{
	*labeller = (struct labeller){
		.analysis = analysis,
		.tree = tree,
		.granularity = granularity,
		.report = report,
		.labels = XCNEWVEC(const char *, 2 * tree->sites.count),
	};
}

void labeller_deinit(struct labeller *labeller)
{
	free(TAKE(labeller->clashes));
	free(TAKE(labeller->labels));
}

static const char *function_label(struct labeller *labeller,
				  const struct site *site, const char *name)
{
	const struct function *function = site->function;
	if (!function->object || labeller->granularity == PER_OBJECT)
		return name;
	if (!labeller->clashes)
		find_clashes(labeller);
	struct clash clash = labeller->clashes[site->function_index];
	// The label of a line already has the file's name, so it is not added
	// twice.
	if (clash.components && function->file && !site->line)
		name = report_format(
			labeller->report, "%s [%s]", name,
			path_tail(function->file, clash.components));
	if (clash.across_objects || labeller->analysis->settings.shows_soname)
		name = report_format(labeller->report, "%s [<%s>]", name,
				     object_name(function->object));
	return name;
}

static const char *make_label(struct labeller *labeller,
			      const struct site *site, const char *name,
			      bool is_brief)
{
	struct report *report = labeller->report;
	const struct function *function = site->function;
	const char *label = function_label(labeller, site, name);
	if (!function->object || labeller->granularity < PER_LINE)
		return label;
	uint64_t offset = site->elf_addr - function->elf_addr;
	if (labeller->granularity >= PER_PC && offset < function->size)
		label = report_format(report, "%s + 0x%08" PRIX64, label,
				      offset);
	else if (labeller->granularity >= PER_PC)
		// The address is outside the function's main range, as in a
		// ".cold" part or a clone, so an offset would mislead.
		label = report_format(report, "%s @ 0x%08" PRIX64, label,
				      site->elf_addr);
	size_t components = labeller->clashes[site->function_index].components;
	if (site->file && site->line)
		return report_format(report, "%s, line %u in \"%s\"", label,
				     site->line,
				     path_tail(site->file, MAX(components, 1)));
	if (labeller->granularity >= PER_PC)
		return label;
	if (is_brief)
		return report_format(report, "%s, no line numbers", label);
	return report_format(
		report, "<Function: %s, instructions without line numbers>",
		label);
}

const char *site_label(struct labeller *labeller, uint32_t site)
{
	const struct site *at = &labeller->tree->sites.items[site];
	const char **label = &labeller->labels[2 * (size_t)site];
	if (!*label)
		*label = make_label(labeller, at,
				    analysis_function_name(labeller->analysis,
							   at->function),
				    false);
	return *label;
}

const char *site_brief_label(struct labeller *labeller, uint32_t site)
{
	const struct site *at = &labeller->tree->sites.items[site];
	const char *name = at->function->names[NAME_SHORT];
	const char **label = &labeller->labels[2 * (size_t)site + 1];
	const char *usual =
		analysis_function_name(labeller->analysis, at->function);
	bool lacks_line = labeller->granularity == PER_LINE && !at->line;
	if (!*label && (lacks_line || strcmp(name, usual) != 0))
		*label = make_label(labeller, at, name, true);
	return *label;
}

// How well a typed name fits a function, from worst to best. Only the functions
// with the best fit are candidates.
enum match {
	MATCH_NONE,
	MATCH_LOOSE, // "SOLVE" for "solve_"; see is_loose_match().
	MATCH_PART, // "stack<int>::push" for "ns::stack<int>::push(int)".
	MATCH_TAIL, // "push" for "ns::stack::push(int)".
	MATCH_SHORT,
	MATCH_WHOLE,
};

static bool is_qualified_tail(const char *name, const char *typed)
{
	size_t length = strlen(name), tail = strlen(typed);
	if (length <= tail || strcmp(name + length - tail, typed) != 0)
		return false;
	return strchr(":. ", name[length - tail - 1]);
}

// Fortran and Ada ignore case, and Fortran's symbols add an underscore that
// stays in the name where there is no debug information. A symbol may also be
// typed with the ending of a part, or demangled, even if DWARF names it better.
static bool is_loose_match(const struct function *function, const char *typed)
{
	const char *name = function->names[NAME_SHORT];
	const char *symbol = function->names[NAME_MANGLED];
	AUTO_FREE char *whole = name_of_whole_function(typed);
	AUTO_FREE char *demangled = name_demangled(symbol);
	if (!strcmp(symbol, whole) || !strcmp(demangled, typed))
		return true;
	if (name_is_mangled(symbol))
		return false;
	bool has_underscore = ends_with(name, "_");
	if (!has_underscore && !strcmp(name, symbol))
		return false;
	AUTO_FREE char *lower = concat(typed, has_underscore ? "_" : "", NULL);
	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return !strcmp(name, lower) || is_qualified_tail(name, lower);
}

static enum match match_name(const struct function *function, const char *typed,
			     const char *outline)
{
	const char *const *names = function->names;
	if (!strcmp(names[NAME_LONG], typed) ||
	    !strcmp(names[NAME_MANGLED], typed))
		return MATCH_WHOLE;
	if (!strcmp(names[NAME_SHORT], typed))
		return MATCH_SHORT;
	if (is_qualified_tail(names[NAME_SHORT], typed) ||
	    is_qualified_tail(names[NAME_LONG], typed))
		return MATCH_TAIL;
	if ((!strcmp(names[NAME_SHORT], outline) ||
	     is_qualified_tail(names[NAME_SHORT], outline)) &&
	    name_has_part(names[NAME_LONG], typed))
		return MATCH_PART;
	return MATCH_NONE;
}

// A name that the user typed, taken apart. It may have the endings that reports
// print, as in "init [a/util.c] [<app>]".
struct wanted {
	char *name, *outline;
	const char *file, *object; // NULL for any.
	bool is_loose; // Loose matches count. They are slow to test.
};

// If `name` ends with `open`, some text and `close`, cuts all that off and
// returns the text. Otherwise returns NULL.
static const char *cut_ending(char *name, const char *open, const char *close)
{
	char *start = strstr(name, open);
	char *end = start ? strstr(start, close) : NULL;
	if (!end || end[strlen(close)] || end <= start + strlen(open) ||
	    start == name)
		return NULL;
	*start = *end = '\0';
	return start + strlen(open);
}

static struct wanted wanted_parse(const char *typed)
{
	struct wanted wanted = { .name = xstrdup(typed) };
	wanted.object = cut_ending(wanted.name, " [<", ">]");
	wanted.file = cut_ending(wanted.name, " [", "]");
	wanted.outline = name_outline(wanted.name);
	return wanted;
}

static void wanted_deinit(struct wanted *wanted)
{
	free(wanted->name);
	free(wanted->outline);
}

DEFINE_VECTOR(candidates, const struct site *);

static const char *file_or_empty(const struct function *function)
{
	return function->file ? function->file : "";
}

static const char *object_or_empty(const struct function *function)
{
	return function->object ? object_name(function->object) : "";
}

static enum match match_function(const struct function *function,
				 const char *typed, const struct wanted *wanted)
{
	// Try the text as it was typed first, because a name can itself end in
	// brackets, as in "f() [clone .cold]".
	if (strcmp(function->names[NAME_LONG], typed) == 0)
		return MATCH_WHOLE;
	if (wanted->file &&
	    !path_has_tail(file_or_empty(function), wanted->file))
		return MATCH_NONE;
	if (wanted->object &&
	    strcmp(object_or_empty(function), wanted->object) != 0)
		return MATCH_NONE;
	if (wanted->is_loose)
		return is_loose_match(function, wanted->name) ? MATCH_LOOSE
							      : MATCH_NONE;
	return match_name(function, wanted->name, wanted->outline);
}

// Folded code answers to the name of every function that it may be.
static void find_candidates(const struct call_tree *tree, const char *typed,
			    const struct wanted *wanted,
			    struct candidates *candidates)
{
	enum match best = MATCH_LOOSE;
	vector_for_each(site, &tree->sites) {
		const struct function *function = site->function;
		enum match match = match_function(function, typed, wanted);
		for (uint32_t i = 0; i < function->folded_count; i++) {
			enum match own = match_function(function->folded[i],
							typed, wanted);
			match = MAX(match, own);
		}
		if (match > best)
			candidates->count = 0;
		best = MAX(best, match);
		if (match == best)
			vector_push(candidates, site);
	}
}

// The user picks a candidate by its number in this order. The order ignores
// costs, so that a number means the same function in every run.
static int compare_candidates(const void *left, const void *right)
{
	const struct function *a =
		(*(const struct site *const *)left)->function;
	const struct function *b =
		(*(const struct site *const *)right)->function;
	int order = strcmp(a->names[NAME_LONG], b->names[NAME_LONG]);
	if (!order)
		order = strcmp(object_or_empty(a), object_or_empty(b));
	if (!order)
		order = strcmp(file_or_empty(a), file_or_empty(b));
	if (!order)
		order = COMPARE(a->line, b->line);
	return order ? order : COMPARE(a->elf_addr, b->elf_addr);
}

static struct error *unknown_function(const struct call_tree *tree,
				      const char *name)
{
	struct suggestion suggestion = { .typed = name };
	vector_for_each(site, &tree->sites)
		suggestion_offer(&suggestion,
				 site->function->names[NAME_SHORT]);
	if (suggestion.best)
		return error_new("no sample is in a function '%s'; "
				 "did you mean '%s'?",
				 name, suggestion.best);
	return error_new("no sample is in a function '%s'; "
			 "-functions lists those that were seen",
			 name);
}

static struct error *list_candidates(const struct candidates *candidates,
				     const char *name)
{
	AUTO_FREE char *list = xstrdup("");
	size_t shown = MIN(candidates->count, MAX_LISTED_CHOICES);
	for (size_t i = 0; i < shown; i++) {
		const struct function *function =
			candidates->items[i]->function;
		size_t components = 1;
		vector_for_each(other, candidates) {
			size_t needed = path_tail_needed(
				function->file, (*other)->function->file);
			components = MAX(components, needed);
		}
		AUTO_FREE char *line = xasprintf(
			"\n%3zu  %s (%s%s%s)", i + 1,
			function->names[NAME_LONG],
			path_tail(file_or_empty(function), components),
			function->file ? " in " : "",
			object_or_empty(function));
		list = reconcat(list, list, line, NULL);
	}
	return error_new("'%s' matches %zu function%s; "
			 "follow it with one of these numbers:%s%s",
			 name, candidates->count,
			 candidates->count == 1 ? "" : "s", list,
			 shown < candidates->count ? "\n     ..." : "");
}

struct error *analysis_find_function(struct analysis *analysis,
				     const char *name, const char *number,
				     uint32_t *site_ret)
{
	return tree_find_function(query_tree(analysis->query, PER_FUNCTION),
				  name, number, site_ret);
}

struct error *tree_find_function(const struct call_tree *tree, const char *name,
				 const char *number, uint32_t *site_ret)
{
	struct candidates candidates = { 0 };
	AUTO(wanted_deinit) struct wanted wanted = wanted_parse(name);
	find_candidates(tree, name, &wanted, &candidates);
	wanted.is_loose = true;
	if (!candidates.count)
		find_candidates(tree, name, &wanted, &candidates);
	if (!candidates.count)
		return unknown_function(tree, name);
	vector_sort(&candidates, compare_candidates);

	size_t chosen = candidates.count == 1;
	if (number && !number_parse(number, &chosen))
		chosen = 0;
	struct error *err = NULL;
	if (chosen >= 1 && chosen <= candidates.count)
		*site_ret = candidates.items[chosen - 1] - tree->sites.items;
	else
		err = list_candidates(&candidates, name);
	vector_deinit(&candidates);
	return err;
}
