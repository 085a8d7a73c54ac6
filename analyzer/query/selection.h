// analyzer/query/selection.h: which events count, and how their stacks read.
//
// An event counts if it passes every setting. Each call replaces the earlier
// one of its kind, and a failed call changes nothing.
#ifndef ERPROF_SELECTION_H
#define ERPROF_SELECTION_H

#include "analyzer/query/query.h"

// For each of these the text "all" selects everything.
enum selector {
	// Numbers and ranges, "1,3-5"; or by process, "1:1-2+2:3".
	SELECT_THREADS,
	SELECT_LWPS, // The kernel's thread ids.
	SELECT_CPUS,
	SELECT_SAMPLES, // The numbers of struct interval.
	SELECT_PROCESSES, // Their numbers.
	SELECT_PIDS,
	SELECT_RANKS,
	SELECT_EXPERIMENTS,

	SELECT_TIME, // Seconds from the start: "1.5-3", "2-", "-0.5,4-5".
	SELECT_LABELS, // "a,b": the intervals that collector_sample() ended so.
	SELECT_FILTER, // An expression; see doc/user/filters.md.
	// Stacks with, or without, a function whose name holds a match of this
	// extended regular expression.
	SELECT_FOCUS,
	SELECT_IGNORE,
	SELECTOR_COUNT
};

struct error *query_select(struct query *query, enum selector selector,
			   const char *text);

// The text in force; NULL if everything is selected.
const char *query_selection(const struct query *query, enum selector selector);

// Lets only the events of these runs through, besides what the user has
// selected. NULL undoes that.
void query_narrow(struct query *query, const struct run_range *runs);
bool query_is_narrowed(const struct query *query);

// The runs that the query is narrowed to, or else all of them.
struct run_range query_runs(const struct query *query);

// False if the run is left out as a whole: by its rank, by its number, or by
// query_narrow().
bool query_selects_run(struct query *query, uint32_t run);

// Whether inlined functions are frames. They are at first.
void query_set_inlines(struct query *query, bool shown);

enum object_display {
	OBJECT_SHOW,
	OBJECT_HIDE, // Its functions become one, "<libc.so.6>".
	OBJECT_API, // Only the functions by which a stack enters it.
};

// `names` is "all", or base names or paths with commas between.
struct error *query_display_objects(struct query *query, const char *names,
				    enum object_display display);

struct load_object {
	const char *name, *path;
	struct object *object;
	enum object_display display;
};

// The objects that were mapped. NULL past the last.
const struct load_object *query_load_object(const struct query *query,
					    size_t index);

// The names that filter expressions know. NULL past the last.
struct filter_name {
	const char *name, *meaning;
};

const struct filter_name *filter_name_at(size_t index);

#endif
