#include "analyzer/views/own_line.h"

#include "analyzer/object/source.h"

enum origin {
	ORIGIN_UNKNOWN,
	ORIGIN_LIBRARY,
	ORIGIN_USER
};

// Says for each site whether its source file is a library's or the user's. Many
// sites share one file, and point to the same string for its path, so the
// answer is cached by that pointer.
static uint8_t *origins_of_sites(const struct call_tree *tree)
{
	uint8_t *origins = xcalloc(tree->sites.count, 1);
	AUTO(index_map_deinit) struct index_map by_file = { 0 };
	for (size_t i = 0; i < tree->sites.count; i++) {
		const struct site *site = &tree->sites.items[i];
		if (!site->file || !site->function->object)
			continue;
		uint32_t origin =
			index_map_find(&by_file, (uintptr_t)site->file);
		if (origin == INDEX_NONE) {
			origin = source_is_library(site->function->object,
						   site->file)
					 ? ORIGIN_LIBRARY
					 : ORIGIN_USER;
			index_map_intern(&by_file, (uintptr_t)site->file,
					 origin);
		}
		origins[i] = origin;
	}
	return origins;
}

// For each pair of a library's site and a user's site that leads to it, the
// cost that has been seen so far.
struct tally {
	struct index_map pairs;
	VECTOR(double) costs;
};

static double tally_add(struct tally *tally, uint32_t site, uint32_t own_site,
			double cost)
{
	uint32_t pair =
		index_map_intern(&tally->pairs, (uint64_t)site << 32 | own_site,
				 tally->costs.count);
	if (pair == tally->costs.count)
		vector_push(&tally->costs, 0);
	return tally->costs.items[pair] += cost;
}

uint32_t *own_lines_of_sites(const struct call_tree *tree,
			     const struct metric *metric)
{
	uint32_t *best = XNEWVEC(uint32_t, tree->sites.count);
	memset(best, 0xff, tree->sites.count * sizeof(*best));
	if (!metric)
		return best;

	AUTO_FREE uint8_t *origins = origins_of_sites(tree);
	AUTO_FREE double *best_cost = XCNEWVEC(double, tree->sites.count);
	// For each node, the innermost site in the user's source on the path to
	// it. A node comes after its parent, so one pass fills this in.
	AUTO_FREE uint32_t *nearest = XNEWVEC(uint32_t, tree->nodes.count);
	struct tally tally = { 0 };
	nearest[0] = INDEX_NONE;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		uint32_t site = tree->nodes.items[i].site;
		nearest[i] = origins[site] == ORIGIN_USER
				     ? site
				     : nearest[tree->nodes.items[i].parent];
		if (origins[site] != ORIGIN_LIBRARY || nearest[i] == INDEX_NONE)
			continue;
		double cost =
			tally_add(&tally, site, nearest[i],
				  metric_value(metric, node_total(tree, i)));
		if (cost > best_cost[site]) {
			best_cost[site] = cost;
			best[site] = nearest[i];
		}
	}
	index_map_deinit(&tally.pairs);
	vector_deinit(&tally.costs);
	return best;
}
