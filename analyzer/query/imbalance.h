// analyzer/query/imbalance.h: how each site's cost varies over MPI ranks.
#ifndef ERPROF_IMBALANCE_H
#define ERPROF_IMBALANCE_H

#include "analyzer/query/call_tree.h"

// A selected rank that never ran the site counts with 0.
struct spread {
	uint64_t min, max, sum;
	int64_t max_rank; // The lowest one that has `max`.
	size_t ranks_with_cost;
};

struct imbalance {
	size_t rank_count; // Of those selected; 0 unless this is an MPI job.
	struct spread *spreads; // By site; the caller frees it.
};

// `tree` is one that query_tree() gave.
struct imbalance query_imbalance(struct query *query,
				 const struct call_tree *tree, size_t slot,
				 bool inclusive);

#endif
