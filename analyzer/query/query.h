// analyzer/query/query.h: one user's way of looking at a profile.
//
// A query holds what the user has chosen (the selection and the index objects)
// and caches the trees that follow from it. Read it through call_tree.h (by
// code), breakdown.h (by thread, time and the like) and events.h (sample by
// sample). All three see only what selection.h lets through.
//
// Several queries may refer to one profile, and what is chosen in one has no
// effect on another. Use a profile and its queries on one thread at a time.
#ifndef ERPROF_QUERY_H
#define ERPROF_QUERY_H

#include "analyzer/profile/profile.h"

// Indexes of the profile's runs.
struct run_range {
	size_t first, end;
};

// A key by which breakdown.h adds up events; the term is gprofng's.
struct index_object {
	const char *name;
	const char *expression; // Gives an event's key.
};

struct query {
	struct profile *profile; // Borrowed.

	// The rest is private to this folder.
	struct selection *selection;
	VECTOR(struct index_object)
	index_objects; // Those that the user defined.
	struct site_names *site_names;
	struct tree_cache *trees;
};

// A new query selects everything. The profile must outlive it.
struct query *query_create(struct profile *profile);
void query_destroy(struct query *query); // Accepts NULL.

#endif
