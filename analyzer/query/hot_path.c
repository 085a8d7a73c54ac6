#include "analyzer/query/hot_path.h"

#include <math.h>

struct hot_path hot_path_find(const struct call_tree *tree,
			      const double *weights, double least_share)
{
	const struct call_node *nodes = tree->nodes.items;
	AUTO_FREE double *totals = XCNEWVEC(double, tree->nodes.count);
	for (size_t node = tree->nodes.count; node-- > 1;) {
		totals[node] += weights[node];
		totals[nodes[node].parent] += totals[node];
	}

	struct hot_path path = { 0 };
	for (uint32_t node = 0; totals[0] != 0;) {
		struct path_frame best = {
			.share = fmax(least_share, weights[node] / totals[0])
		};
		for (uint32_t child = nodes[node].first_child;
		     child != INDEX_NONE; child = nodes[child].next_sibling) {
			double share = totals[child] / totals[0];
			if (share > best.share)
				best = (struct path_frame){
					.node = child,
					.site = nodes[child].site,
					.share = share,
				};
		}
		if (!best.node)
			break;
		vector_push(&path, best);
		node = best.node;
	}
	return path;
}

// How much a frame deserves to be shown: the larger drop in share, on the call
// into it or on the call out of it. The last frame always wins.
static double drop_in_share(const struct hot_path *path, size_t index)
{
	if (index + 1 == path->count)
		return INFINITY;
	const struct path_frame *frame = &path->items[index];
	double before = index ? frame[-1].share - frame->share : 0;
	return fmax(before, frame->share - frame[1].share);
}

size_t hot_path_abridge(struct hot_path *path, size_t limit)
{
	if (path->count <= limit)
		return 0;
	vector_for_each(frame, path)
		frame->is_hidden = true;
	for (size_t shown = 0; shown < limit; shown++) {
		size_t best = 0;
		double most = -INFINITY;
		for (size_t i = 0; i < path->count; i++) {
			if (path->items[i].is_hidden &&
			    drop_in_share(path, i) >= most) {
				most = drop_in_share(path, i);
				best = i;
			}
		}
		path->items[best].is_hidden = false;
	}
	return path->count - limit;
}
