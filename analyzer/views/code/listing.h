// analyzer/views/code/listing.h: what -source and -disasm share.
#ifndef ERPROF_LISTING_H
#define ERPROF_LISTING_H

#include "analyzer/object/source.h"
#include "analyzer/query/call_tree.h"
#include "analyzer/views/cost_table.h"

// The costs of a listing's items, which are lines or instructions.
struct listing_costs {
	size_t count;
	struct amount *exclusive, *inclusive;
	double exclusive_sum, top_exclusive, top_inclusive; // Of the metric.
};

struct listing {
	struct analysis *analysis;
	const struct call_tree *tree; // At PER_FRAME.
	const struct metric *metric; // Decides what is hot; may be NULL.
	// What was asked for.
	const struct function *function; // NULL if a file was.
	const char *file; // NULL if the function has no line information.
	struct object *object;

	struct threshold threshold;
	size_t hot_column;
	struct listing_costs costs;
	struct cost_table table;
};

// `args` name a function or a file. Deinitialise also after a failure.
struct error *listing_init(struct listing *listing, struct analysis *analysis,
			   char **args, const char *report_name);
void listing_deinit(struct listing *listing);

// Finds a site in the file whose path ends in args[0], or sets `*ret` to NULL.
// Where several files match, the error lists them, and args[1] picks one.
struct error *tree_find_file(const struct call_tree *tree, char **args,
			     const struct site **ret);

static inline bool site_is_in_file(const struct site *site, const char *file)
{
	return site->file && file && strcmp(site->file, file) == 0;
}

// `item_of_site` has an index below `count`, or INDEX_NONE, for each site.
void listing_add_up(struct listing *listing, const uint32_t *item_of_site,
		    size_t count);

double listing_value(const struct listing *listing,
		     const struct amount *amounts);
double listing_exclusive(const struct listing *listing, size_t item);

// Whether an item costs enough for its likely cause to be worth showing.
bool listing_stands_out(const struct listing *listing, size_t item);

// Adds the lines that name the source and the binary. `source` is optional.
void listing_add_heading(struct listing *listing,
			 const struct source_file *source);

// A row with an item's costs, or with none for INDEX_NONE.
struct cell *listing_add_row(struct listing *listing, uint32_t item,
			     const char *name, const char *label);

// A row of text for people alone.
void listing_add_remark(struct listing *listing, const char *label);

// The report owns these: the text with its tabs expanded, and "  12. TEXT".
const char *listing_expand_tabs(struct listing *listing, const char *text);
const char *listing_source_line(struct listing *listing, uint32_t line,
				const char *text);

// Adds a column for programs, and returns its index.
size_t listing_add_key(struct listing *listing, const char *key);

#endif
