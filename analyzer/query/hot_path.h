// analyzer/query/hot_path.h: the one call path that tells most.
#ifndef ERPROF_HOT_PATH_H
#define ERPROF_HOT_PATH_H

#include "analyzer/query/call_tree.h"

struct path_frame {
	uint32_t node, site;
	double share; // Of the root's weight.
	bool is_hidden;
};

DEFINE_VECTOR(hot_path, struct path_frame); // The outermost frame first.

// Follows the heaviest child for as long as it has more than `least_share`, and
// more than its parent keeps for itself. `weights` has each node's own, which
// may be negative.
struct hot_path hot_path_find(const struct call_tree *tree,
			      const double *weights, double least_share);

// Hides all but `limit` frames. The last one stays, and those on either side of
// the calls at which the share falls most. Returns how many are hidden.
size_t hot_path_abridge(struct hot_path *path, size_t limit);

#endif
