#include "analyzer/query/call_tree.h"

#include <assert.h>

#include "analyzer/query/selection_state.h"
#include "analyzer/query/sites.h"
#include "analyzer/query/tree_cache.h"
#include "analyzer/query/tree_walk.h"
#include "common/base/activity.h"

struct builder {
	struct call_tree *tree;
	struct index_map children; // Nodes, by their parent and site.
};

static struct builder start_tree(size_t slot_count)
{
	struct call_tree *tree = xcalloc(1, sizeof(*tree));
	tree->slot_count = slot_count;
	vector_push(&tree->nodes, (struct call_node){ 0, INDEX_NONE, INDEX_NONE,
						      INDEX_NONE });
	return (struct builder){ .tree = tree };
}

// Finds or adds the child of `parent` that has this site.
static uint32_t child_of(struct builder *builder, uint32_t parent,
			 uint32_t site)
{
	struct call_tree *tree = builder->tree;
	// Most nodes have only one child, so a first child is found through its
	// parent and stays out of the hash map.
	uint32_t first = tree->nodes.items[parent].first_child;
	if (first == INDEX_NONE) {
		tree->nodes.items[parent].first_child = tree->nodes.count;
		vector_push(&tree->nodes,
			    (struct call_node){ site, parent, INDEX_NONE,
						INDEX_NONE });
		return tree->nodes.count - 1;
	}
	if (tree->nodes.items[first].site == site)
		return first;

	uint32_t node = index_map_intern(&builder->children,
					 (uint64_t)parent << 32 | site,
					 tree->nodes.count);
	if (node == tree->nodes.count) {
		uint32_t second = tree->nodes.items[first].next_sibling;
		tree->nodes.items[first].next_sibling = node;
		vector_push(
			&tree->nodes,
			(struct call_node){ site, parent, INDEX_NONE, second });
	}
	return node;
}

static struct amount *new_amounts(const struct call_tree *tree, size_t count)
{
	return xcalloc(count, tree->slot_count * sizeof(struct amount));
}

static void free_amounts(struct call_tree *tree)
{
	free(TAKE(tree->self));
	free(TAKE(tree->total));
	free(TAKE(tree->exclusive));
	free(TAKE(tree->inclusive));
}

// A node's total is added only where its group first appears on the path from
// the root, so a recursive stack counts once. If `group_of_site` is NULL, each
// site is its own group.
struct amount *call_tree_inclusive_by_group(const struct call_tree *tree,
					    const uint32_t *group_of_site,
					    size_t group_count)
{
	struct amount *sums = new_amounts(tree, group_count);
	AUTO_FREE uint32_t *times_on_path =
		xcalloc(group_count, sizeof(*times_on_path));
	struct tree_walk walk = { 0 };
	do {
		uint32_t site = tree->nodes.items[walk.node].site;
		uint32_t group = group_of_site ? group_of_site[site] : site;
		if (group == INDEX_NONE)
			continue;
		if (walk.leaving)
			times_on_path[group]--;
		else if (!times_on_path[group]++)
			amounts_add(sums + group * tree->slot_count,
				    node_total(tree, walk.node),
				    tree->slot_count);
	} while (tree_walk_next(tree, &walk));
	return sums;
}

// Derives the other amounts from each node's own. Children have higher indexes
// than their parents, so one backward pass completes every total.
static void add_up(struct call_tree *tree)
{
	size_t slots = tree->slot_count;
	tree->total = new_amounts(tree, tree->nodes.count);
	tree->exclusive = new_amounts(tree, tree->sites.count);
	for (size_t i = tree->nodes.count; i-- > 1;) {
		const struct call_node *node = &tree->nodes.items[i];
		const struct amount *self = node_self(tree, i);
		amounts_add(tree->exclusive + node->site * slots, self, slots);
		amounts_add(tree->total + i * slots, self, slots);
		amounts_add(tree->total + node->parent * slots,
			    node_total(tree, i), slots);
	}
	amounts_add(tree->exclusive, tree->total, slots);
	tree->inclusive =
		call_tree_inclusive_by_group(tree, NULL, tree->sites.count);
}

// Builds the tree's nodes from the selected stacks of the profile's trie. One
// address can give several nodes, if functions were inlined there, or none, if
// its object is hidden.
static void add_stacks(struct query *query, enum granularity granularity,
		       struct builder *builder)
{
	const struct stacks *stacks = profile_stacks(query->profile);
	struct site_resolver *resolver =
		site_resolver_create(query, granularity, builder->tree);
	uint32_t *node_of_stack = site_resolver_prepare(resolver, NULL, NULL);
	builder->tree->node_of_stack = node_of_stack;

	for (size_t i = 1; i < stacks->nodes.count; i++) {
		if (node_of_stack[i] == INDEX_NONE || activity_must_stop()) {
			node_of_stack[i] = INDEX_NONE;
			continue;
		}
		uint32_t node = node_of_stack[stacks->nodes.items[i].parent];
		struct site_chain chain = site_resolver_chain(resolver, i);
		for (size_t at = 0; at < chain.count; at++)
			node = child_of(builder, node, chain.sites[at]);
		node_of_stack[i] = node;
	}
	site_resolver_destroy(resolver);
}

// The tree that events are added to, and the runs that they must come from.
struct filling {
	struct call_tree *tree;
	uint32_t first_run, end_run;
};

static void add_event(void *context, const struct event *event)
{
	const struct filling *filling = context;
	struct call_tree *tree = filling->tree;
	size_t node = tree->node_of_stack[event->stack];
	if (event->run >= filling->first_run && event->run < filling->end_run)
		amounts_add(tree->self + node * tree->slot_count,
			    event->amounts, tree->slot_count);
}

void call_tree_fill(struct call_tree *tree, struct query *query, uint32_t first,
		    uint32_t end)
{
	assert(tree->node_of_stack && first <= end);
	free_amounts(tree);
	tree->self = new_amounts(tree, tree->nodes.count);
	query_each_event(query, add_event,
			 &(struct filling){ tree, first, end });
	add_up(tree);
}

void query_lend_functions(struct query *query, const struct call_tree *tree)
{
	query->trees->lent = tree;
}

const struct call_tree *query_tree(struct query *query,
				   enum granularity granularity)
{
	if (granularity == PER_FUNCTION && query->trees->lent)
		return query->trees->lent;
	struct call_tree **cached = &query->trees->whole[granularity];
	if (*cached)
		return *cached;

	struct builder builder = start_tree(query->profile->slot_count);
	add_stacks(query, granularity, &builder);
	index_map_deinit(&builder.children);
	call_tree_fill(builder.tree, query, 0, query->profile->runs.count);
	profile_update_notes(query->profile);
	return *cached = builder.tree;
}

const struct call_tree *query_sites(struct query *query,
				    enum granularity granularity)
{
	if (granularity == PER_FUNCTION && query->trees->lent)
		return query->trees->lent;
	struct call_tree **cached = &query->trees->flat[granularity];
	if (!*cached && !query->trees->whole[granularity]) {
		*cached = flat_costs_create(query, granularity);
		profile_update_notes(query->profile);
	}
	return *cached ?: query->trees->whole[granularity];
}

struct call_tree *call_tree_regroup(const struct query *query,
				    const struct call_tree *tree,
				    const uint32_t *group_of_site,
				    const struct site *sites, size_t count)
{
	struct builder builder = start_tree(tree->slot_count);
	struct call_tree *merged = builder.tree;
	for (size_t i = 0; i < count; i++)
		vector_push(&merged->sites, sites[i]);

	AUTO_FREE uint32_t *moved = xcalloc(tree->nodes.count, sizeof(*moved));
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		moved[i] = child_of(&builder, moved[node->parent],
				    group_of_site[node->site]);
	}
	index_map_deinit(&builder.children);

	size_t stack_count = profile_stacks(query->profile)->nodes.count;
	merged->node_of_stack = xcalloc(stack_count, sizeof(uint32_t));
	for (size_t i = 0; i < stack_count; i++) {
		uint32_t node = tree->node_of_stack[i];
		merged->node_of_stack[i] =
			node == INDEX_NONE ? node : moved[node];
	}
	return merged;
}

static bool has_self(const struct call_tree *tree, uint32_t node)
{
	for (size_t slot = 0; slot < tree->slot_count; slot++)
		if (node_self(tree, node)[slot].value)
			return true;
	return false;
}

struct stack_depths call_tree_depths(const struct call_tree *tree)
{
	struct stack_depths all = { 0 };
	AUTO_FREE uint32_t *depths =
		xcalloc(tree->nodes.count, sizeof(*depths));
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		depths[node] = depths[tree->nodes.items[node].parent] + 1;
		if (has_self(tree, node)) {
			all.sum += depths[node];
			all.greatest = MAX(all.greatest, depths[node]);
		}
	}
	return all;
}

struct call_tree *call_tree_invert(const struct call_tree *tree,
				   size_t max_depth)
{
	struct builder builder = start_tree(tree->slot_count);
	struct call_tree *inverted = builder.tree;
	vector_for_each(site, &tree->sites)
		vector_push(&inverted->sites, *site);

	const struct call_node *nodes = tree->nodes.items;
	AUTO_FREE uint32_t *ends = xcalloc(tree->nodes.count, sizeof(*ends));
	for (uint32_t leaf = 1; leaf < tree->nodes.count; leaf++)
		if (has_self(tree, leaf) && !activity_must_stop())
			for (uint32_t at = leaf, depth = 0;
			     at && depth < max_depth;
			     at = nodes[at].parent, depth++)
				ends[leaf] = child_of(&builder, ends[leaf],
						      nodes[at].site);
	index_map_deinit(&builder.children);
	inverted->self = new_amounts(inverted, inverted->nodes.count);
	for (uint32_t leaf = 1; leaf < tree->nodes.count; leaf++)
		amounts_add(inverted->self + ends[leaf] * tree->slot_count,
			    node_self(tree, leaf), tree->slot_count);
	add_up(inverted);

	// A site's own cost does not depend on which way its stacks are read.
	memcpy(inverted->exclusive, tree->exclusive,
	       tree->sites.count * tree->slot_count * sizeof(struct amount));
	return inverted;
}

struct call_tree *call_tree_fold(const struct call_tree *tree, uint32_t *moved)
{
	struct builder builder = start_tree(tree->slot_count);
	struct call_tree *folded = builder.tree;
	vector_for_each(site, &tree->sites)
		vector_push(&folded->sites, *site);

	moved[0] = 0;
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct call_node *node = &tree->nodes.items[i];
		uint32_t parent = moved[node->parent];
		// If an ancestor has the same site, the node is merged into
		// that ancestor.
		uint32_t at = activity_must_stop() ? 0 : parent;
		while (at && folded->nodes.items[at].site != node->site)
			at = folded->nodes.items[at].parent;
		moved[i] = at ? at : child_of(&builder, parent, node->site);
	}
	index_map_deinit(&builder.children);
	folded->self = new_amounts(folded, folded->nodes.count);
	for (size_t i = 1; i < tree->nodes.count; i++)
		amounts_add(folded->self + moved[i] * tree->slot_count,
			    node_self(tree, i), tree->slot_count);
	add_up(folded);
	return folded;
}

void call_tree_destroy(struct call_tree *tree)
{
	if (!tree)
		return;
	vector_deinit(&tree->sites);
	vector_deinit(&tree->nodes);
	free_amounts(tree);
	free(tree->node_of_stack);
	free(tree);
}
