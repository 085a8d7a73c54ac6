// analyzer/compare/matching.h: the same code in different builds.
//
// Functions match by name; by file and object too only where one side has
// several of a name. Lines match by their distance from the start of their
// function, so an edit elsewhere in the file does not separate them.
#ifndef ERPROF_MATCHING_H
#define ERPROF_MATCHING_H

#include "analyzer/query/call_tree.h"

enum {
	MAX_SIDES = 64
};

// A new tree without amounts, in which matching sites are one: they take the
// function and line of the last input that has that function. A
// `function_index` is the same in each such tree, but not the query's.
// For granularities up to PER_LINE, and up to MAX_SIDES inputs.
struct call_tree *match_sites(struct query *query,
			      enum granularity granularity);

#endif
