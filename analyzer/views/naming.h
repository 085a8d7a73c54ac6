// analyzer/views/naming.h: from functions to names, and back.
#ifndef ERPROF_NAMING_H
#define ERPROF_NAMING_H

#include "analyzer/query/call_tree.h"
#include "analyzer/views/analysis.h"

static inline const char *
analysis_function_name(const struct analysis *analysis,
		       const struct function *function)
{
	return function->names[analysis->settings.name_style];
}

// Within a sentence names are short, unless the user chose a style.
static inline enum name_style
analysis_prose_style(const struct analysis *analysis)
{
	return analysis->settings.has_chosen_names
		       ? analysis->settings.name_style
		       : NAME_SHORT;
}

// What it takes to tell a function from others of its name.
struct clash {
	size_t components; // Of its file's path; 0 if none would help.
	bool across_objects;
};

// What people see for the sites of a tree.
struct labeller {
	const struct analysis *analysis;
	const struct call_tree *tree;
	enum granularity granularity;
	struct report *report; // Owns the labels.
	struct clash *clashes; // By function_index.
	const char **labels; // By site; made when first needed.
};

void labeller_init(struct labeller *labeller, const struct analysis *analysis,
		   const struct call_tree *tree, enum granularity granularity,
		   struct report *report);
void labeller_deinit(struct labeller *labeller);

// "f", "f, line 6 in "a.c"" or "f + 0x00000022, line 6 in "a.c"". A function
// that shares its name also has its file or object.
const char *site_label(struct labeller *labeller, uint32_t site);

// The same with the short name, or NULL if that is no different.
const char *site_brief_label(struct labeller *labeller, uint32_t site);

// Finds a site of the tree at PER_FUNCTION by any of its names, or by the end
// of a qualified one. Where several match, the error lists them, and `number`
// (optional) picks one.
struct error *analysis_find_function(struct analysis *analysis,
				     const char *name, const char *number,
				     uint32_t *site_ret);

// The same in any tree that has a site for each function.
struct error *tree_find_function(const struct call_tree *tree, const char *name,
				 const char *number, uint32_t *site_ret);

#endif
