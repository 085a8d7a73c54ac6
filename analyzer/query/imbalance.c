#include "analyzer/query/imbalance.h"

#include "analyzer/query/events.h"
#include "analyzer/query/selection.h"

// The cost of the stacks that end at one node, in one rank.
struct node_cost {
	int64_t rank;
	uint32_t node;
	uint64_t value;
};

struct rank_costs {
	const struct profile *profile;
	const struct call_tree *tree;
	size_t slot;
	VECTOR(struct node_cost) costs;
	// For each node, the index of its latest cost plus 1, or 0. Further
	// events of the same rank are added to that cost.
	uint32_t *latest;
};

// The cost of each site, in the rank that is being added up.
struct site_sums {
	uint64_t *values;
	// For each site, the serial number of the last cost that was added. A
	// recursive stack meets a site several times, but must count once.
	size_t *last_cost;
	VECTOR(uint32_t) touched; // The sites whose value is not 0.
};

static void add_event(void *context, const struct event *event)
{
	struct rank_costs *rank_costs = context;
	struct node_cost cost = {
		rank_costs->profile->runs.items[event->run].experiment->rank,
		rank_costs->tree->node_of_stack[event->stack],
		event->amounts[rank_costs->slot].value,
	};
	uint32_t *latest = &rank_costs->latest[cost.node];
	if (cost.rank < 0 || !cost.value)
		return;
	if (*latest && rank_costs->costs.items[*latest - 1].rank == cost.rank) {
		rank_costs->costs.items[*latest - 1].value += cost.value;
		return;
	}
	vector_push(&rank_costs->costs, cost);
	*latest = rank_costs->costs.count;
}

static int compare_ranks(const void *a, const void *b)
{
	return COMPARE(((const struct node_cost *)a)->rank,
		       ((const struct node_cost *)b)->rank);
}

static void add_to_site(struct site_sums *sums, uint32_t site, size_t serial,
			uint64_t value)
{
	if (sums->last_cost[site] == serial)
		return;
	sums->last_cost[site] = serial;
	if (!sums->values[site])
		vector_push(&sums->touched, site);
	sums->values[site] += value;
}

// Merges one rank's sums into the spreads, and clears them for the next rank.
static void end_rank(struct site_sums *sums, int64_t rank,
		     struct spread *spreads)
{
	vector_for_each(site, &sums->touched) {
		struct spread *spread = &spreads[*site];
		uint64_t value = sums->values[*site];
		if (!spread->ranks_with_cost++ || value < spread->min)
			spread->min = value;
		if (value > spread->max) {
			spread->max = value;
			spread->max_rank = rank;
		}
		spread->sum += value;
		sums->values[*site] = 0;
	}
	sums->touched.count = 0;
}

static size_t count_ranks(struct query *query)
{
	const struct profile *profile = query->profile;
	AUTO(index_map_deinit) struct index_map ranks = { 0 };
	for (uint32_t run = 0; run < profile->runs.count; run++) {
		int64_t rank = profile->runs.items[run].experiment->rank;
		if (rank >= 0 && query_selects_run(query, run))
			index_map_intern(&ranks, rank, 0);
	}
	return ranks.count;
}

struct imbalance query_imbalance(struct query *query,
				 const struct call_tree *tree, size_t slot,
				 bool inclusive)
{
	AUTO_FREE uint32_t *latest =
		xcalloc(tree->nodes.count, sizeof(*latest));
	struct rank_costs rank_costs = { .profile = query->profile,
					 .tree = tree,
					 .slot = slot,
					 .latest = latest };
	query_each_event(query, add_event, &rank_costs);
	vector_sort(&rank_costs.costs, compare_ranks);

	size_t count = tree->sites.count;
	struct imbalance result = { count_ranks(query),
				    xcalloc(count, sizeof(struct spread)) };
	AUTO_FREE uint64_t *values = xcalloc(count, sizeof(*values));
	AUTO_FREE size_t *last_cost = xcalloc(count, sizeof(*last_cost));
	struct site_sums sums = { .values = values, .last_cost = last_cost };
	const struct call_node *nodes = tree->nodes.items;
	for (size_t i = 0; i < rank_costs.costs.count; i++) {
		const struct node_cost *cost = &rank_costs.costs.items[i];
		add_to_site(&sums, 0, i + 1, cost->value);
		for (uint32_t node = cost->node; node;
		     node = inclusive ? nodes[node].parent : 0)
			add_to_site(&sums, nodes[node].site, i + 1,
				    cost->value);
		if (i + 1 == rank_costs.costs.count ||
		    cost[1].rank != cost->rank)
			end_rank(&sums, cost->rank, result.spreads);
	}
	// A rank that never ran a site has a cost of 0 there.
	for (size_t site = 0; site < count; site++)
		if (result.spreads[site].ranks_with_cost < result.rank_count)
			result.spreads[site].min = 0;
	vector_deinit(&sums.touched);
	vector_deinit(&rank_costs.costs);
	return result;
}
