#include "analyzer/compare/sampling_error.h"

#include "analyzer/query/events.h"

// Samples are not perfectly regular: a timer can fire late, or while the thread
// is in the kernel. To allow for that, this share of the variance of random
// sampling is always added.
#define IRREGULAR_SHARE 0.03

// The node and the squared weight of a thread's latest sample. Before its first
// sample, a thread is at the root.
struct position {
	uint32_t node;
	double squared_weight;
};

struct estimator {
	const struct call_tree *tree;
	size_t slot;
	uint32_t first_run, end_run;
	struct position *positions; // By thread.
	double *exclusive, *inclusive; // By site.

	// How often each site is on the path from the root to `node`.
	uint32_t node;
	uint32_t *times_on_path;
};

// Moves the current path to `target`. Each site that joins the path gets
// `arrival` added to its inclusive variance, and each that leaves it gets
// `departure`.
static void move_to(struct estimator *estimator, uint32_t target,
		    double arrival, double departure)
{
	const struct call_node *nodes = estimator->tree->nodes.items;
	uint32_t *times = estimator->times_on_path;
	uint32_t common = estimator->node;
	// A parent has a lower index than its child, so moving the higher index
	// up finds the common ancestor. The new path's sites are counted before
	// the old one's are removed, so that a site on both never seems to
	// leave.
	for (uint32_t to = target; to != common;) {
		if (common > to) {
			common = nodes[common].parent;
			continue;
		}
		if (!times[nodes[to].site]++)
			estimator->inclusive[nodes[to].site] += arrival;
		to = nodes[to].parent;
	}
	for (uint32_t at = estimator->node; at != common; at = nodes[at].parent)
		if (!--times[nodes[at].site])
			estimator->inclusive[nodes[at].site] += departure;
	estimator->node = target;
}

// Accounts for two consecutive samples of one thread. The current path may be
// another thread's, so it first moves to `from` at no cost.
static void step(struct estimator *estimator, struct position from,
		 struct position to)
{
	const struct call_node *nodes = estimator->tree->nodes.items;
	double arrival = to.squared_weight / 2;
	double departure = from.squared_weight / 2;
	move_to(estimator, from.node, 0, 0);
	move_to(estimator, to.node, arrival, departure);
	if (nodes[from.node].site != nodes[to.node].site) {
		estimator->exclusive[nodes[from.node].site] += departure;
		estimator->exclusive[nodes[to.node].site] += arrival;
	}
	// <Total> is always on the path. It is entered at a thread's first
	// sample, and left at its last.
	if (!from.node || !to.node)
		estimator->inclusive[0] += arrival + departure;
}

static void add_event(void *context, const struct event *event)
{
	struct estimator *estimator = context;
	struct position next = { estimator->tree->node_of_stack[event->stack],
				 event->amounts[estimator->slot].variance };
	if (event->run < estimator->first_run ||
	    event->run >= estimator->end_run || next.squared_weight == 0)
		return;

	// Unsampled cost has no thread, and counts as a thread with one sample.
	if (event->thread == INDEX_NONE) {
		step(estimator, (struct position){ 0 }, next);
		step(estimator, next, (struct position){ 0 });
		return;
	}
	step(estimator, estimator->positions[event->thread], next);
	estimator->positions[event->thread] = next;
}

// Replaces the variance with the estimate, but never raises it.
static void refine(struct amount *amount, double estimate)
{
	amount->variance = fmin(amount->variance,
				estimate + IRREGULAR_SHARE * amount->variance);
}

void refine_sampling_errors(struct call_tree *tree, struct query *query,
			    size_t slot, uint32_t first, uint32_t end)
{
	const struct profile *profile = query->profile;
	size_t count = tree->sites.count;
	AUTO_FREE struct position *positions =
		xcalloc(profile->threads.count, sizeof(*positions));
	AUTO_FREE double *exclusive = xcalloc(count, sizeof(*exclusive));
	AUTO_FREE double *inclusive = xcalloc(count, sizeof(*inclusive));
	AUTO_FREE uint32_t *times = xcalloc(count, sizeof(*times));
	struct estimator estimator = {
		.tree = tree,
		.slot = slot,
		.first_run = first,
		.end_run = end,
		.positions = positions,
		.exclusive = exclusive,
		.inclusive = inclusive,
		.times_on_path = times,
	};
	query_each_event(query, add_event, &estimator);
	for (size_t i = 0; i < profile->threads.count; i++)
		step(&estimator, positions[i], (struct position){ 0 });

	exclusive[0] = inclusive[0];
	for (size_t site = 0; site < count; site++) {
		size_t place = site * tree->slot_count + slot;
		refine(&tree->exclusive[place], exclusive[site]);
		refine(&tree->inclusive[place], inclusive[site]);
	}
}
