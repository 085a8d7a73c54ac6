// analyzer/query/tree_cache.h: the trees that a query has built so far.
#ifndef ERPROF_TREE_CACHE_H
#define ERPROF_TREE_CACHE_H

#include "analyzer/query/call_tree.h"

// An entry is NULL until it is asked for.
struct tree_cache {
	struct call_tree *whole[GRANULARITY_COUNT]; // From query_tree().
	struct call_tree *flat[GRANULARITY_COUNT]; // From query_sites().
	const struct call_tree *lent; // From query_lend_functions().
};

// A new tree that has sites and their amounts, but no nodes.
struct call_tree *flat_costs_create(struct query *query,
				    enum granularity granularity);

#endif
