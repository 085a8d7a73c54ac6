#include "analyzer/query/imbalance.h"

#include "analyzer/query/events.h"
#include "analyzer/query/selection_state.h"

// What ends at one node in one rank.
struct share {
	int64_t rank;
	uint32_t node;
	uint64_t value;
};

struct survey {
	const struct profile *profile;
	const struct call_tree *tree;
	size_t slot;
	VECTOR(struct share) shares;
	// By node: its latest share, which the rank's next events add to.
	uint32_t *latest;
};

// One rank's sums.
struct site_sums {
	uint64_t *values;
	size_t *last_share; // So that recursion counts once.
	VECTOR(uint32_t) touched;
};

static void add_event(void *context, const struct event *event)
{
	struct survey *survey = context;
	struct share share = {
		survey->profile->runs.items[event->run].experiment->rank,
		survey->tree->node_of_stack[event->stack],
		event->amounts[survey->slot].value,
	};
	uint32_t *latest = &survey->latest[share.node];
	if (share.rank < 0 || !share.value)
		return;
	if (*latest && survey->shares.items[*latest - 1].rank == share.rank) {
		survey->shares.items[*latest - 1].value += share.value;
		return;
	}
	vector_push(&survey->shares, share);
	*latest = survey->shares.count;
}

static int compare_ranks(const void *a, const void *b)
{
	return COMPARE(((const struct share *)a)->rank,
		       ((const struct share *)b)->rank);
}

static void add_to_site(struct site_sums *sums, uint32_t site, size_t serial,
			uint64_t value)
{
	if (sums->last_share[site] == serial)
		return;
	sums->last_share[site] = serial;
	if (!sums->values[site])
		vector_push(&sums->touched, site);
	sums->values[site] += value;
}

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
		if (rank >= 0 && selection_accepts_run(query, run))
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
	struct survey survey = { .profile = query->profile,
				 .tree = tree,
				 .slot = slot,
				 .latest = latest };
	query_each_event(query, add_event, &survey);
	vector_sort(&survey.shares, compare_ranks);

	size_t count = tree->sites.count;
	struct imbalance result = { count_ranks(query),
				    xcalloc(count, sizeof(struct spread)) };
	AUTO_FREE uint64_t *values = xcalloc(count, sizeof(*values));
	AUTO_FREE size_t *last_share = xcalloc(count, sizeof(*last_share));
	struct site_sums sums = { .values = values, .last_share = last_share };
	const struct call_node *nodes = tree->nodes.items;
	for (size_t i = 0; i < survey.shares.count; i++) {
		const struct share *share = &survey.shares.items[i];
		add_to_site(&sums, 0, i + 1, share->value);
		for (uint32_t node = share->node; node;
		     node = inclusive ? nodes[node].parent : 0)
			add_to_site(&sums, nodes[node].site, i + 1,
				    share->value);
		if (i + 1 == survey.shares.count ||
		    share[1].rank != share->rank)
			end_rank(&sums, share->rank, result.spreads);
	}
	for (size_t site = 0; site < count; site++)
		if (result.spreads[site].ranks_with_cost < result.rank_count)
			result.spreads[site].min = 0;
	vector_deinit(&sums.touched);
	vector_deinit(&survey.shares);
	return result;
}
