// Attributes costs to callers and callees in one walk of the call tree.
//
// Under recursion, a stack passes through a site more than once but must count
// once. In "main f g f h", the cost goes to main as the caller of f, and to h
// as its callee. The walk first gives it to the callee g, and takes it back on
// meeting the inner f.
#include "analyzer/query/callers.h"

#include "analyzer/query/tree_walk.h"

// For one node of the tree: whether the site or the path of a panel ends there.
struct occurrence {
	uint32_t panel; // INDEX_NONE if none ends at this node.
	uint32_t caller; // The site before its first frame.
};

struct attribution {
	const struct call_tree *tree;
	struct call_panel *panels;
	// These map a panel and a site to an index in that panel's list.
	struct index_map callers, callees;
	// For each panel, the callee of its innermost occurrence on the path
	// being walked; NULL outside all occurrences.
	struct amount **current_callee;
	// The earlier values of `current_callee`, to restore when the walk
	// leaves a node.
	VECTOR(struct amount *) outer_callees;
};

// The amounts attributed to a site in a panel's list, to which the site is
// added if it is new.
static struct amount *neighbour(const struct call_tree *tree,
				struct index_map *places,
				struct neighbours *list, uint32_t panel,
				uint32_t site)
{
	uint32_t place = index_map_intern(places, (uint64_t)panel << 32 | site,
					  list->count);
	if (place == list->count)
		vector_push(list,
			    (struct neighbour){
				    site, xcalloc(tree->slot_count,
						  sizeof(struct amount)) });
	return list->items[place].attributed;
}

// The node's parent is an occurrence of the panel, so the node's total goes to
// its site as a callee.
static void enter_callee(struct attribution *state, uint32_t panel,
			 uint32_t node)
{
	const struct call_tree *tree = state->tree;
	struct amount *callee =
		neighbour(tree, &state->callees, &state->panels[panel].callees,
			  panel, tree->nodes.items[node].site);
	amounts_add(callee, node_total(tree, node), tree->slot_count);
	vector_push(&state->outer_callees, state->current_callee[panel]);
	state->current_callee[panel] = callee;
}

// Only an outermost occurrence adds to the panel's caller and its inclusive
// amounts.
static void enter_occurrence(struct attribution *state,
			     struct occurrence occurrence, uint32_t node)
{
	const struct call_tree *tree = state->tree;
	struct call_panel *panel = &state->panels[occurrence.panel];
	const struct amount *total = node_total(tree, node);
	struct amount *caller =
		occurrence.caller != INDEX_NONE
			? neighbour(tree, &state->callers, &panel->callers,
				    occurrence.panel, occurrence.caller)
			: NULL;
	amounts_add(panel->self, node_self(tree, node), tree->slot_count);

	struct amount *outer = state->current_callee[occurrence.panel];
	if (!outer) {
		if (caller)
			amounts_add(caller, total, tree->slot_count);
		amounts_add(panel->inclusive, total, tree->slot_count);
		return;
	}
	// This is a recursive occurrence. Its stacks were given to a callee of
	// the outer occurrence, but belong to a callee of this one, so they are
	// taken back.
	for (size_t slot = 0; slot < tree->slot_count; slot++) {
		outer[slot].value -= total[slot].value;
		outer[slot].variance =
			fmax(0, outer[slot].variance - total[slot].variance);
	}
}

static struct call_panel *attribute(const struct call_tree *tree,
				    const struct occurrence *occurrences,
				    size_t panel_count)
{
	struct attribution state = {
		.tree = tree,
		.panels = xcalloc(panel_count, sizeof(*state.panels)),
		.current_callee = xcalloc(panel_count, sizeof(void *)),
	};
	for (size_t i = 0; i < panel_count; i++) {
		struct amount *both =
			xcalloc(2 * tree->slot_count, sizeof(*both));
		state.panels[i].self = both;
		state.panels[i].inclusive = both + tree->slot_count;
	}

	struct tree_walk walk = { 0 };
	do {
		uint32_t parent = tree->nodes.items[walk.node].parent;
		uint32_t above =
			walk.node ? occurrences[parent].panel : INDEX_NONE;
		if (above != INDEX_NONE && walk.leaving)
			state.current_callee[above] =
				state.outer_callees
					.items[--state.outer_callees.count];
		if (walk.leaving)
			continue;
		if (above != INDEX_NONE)
			enter_callee(&state, above, walk.node);
		if (occurrences[walk.node].panel != INDEX_NONE)
			enter_occurrence(&state, occurrences[walk.node],
					 walk.node);
	} while (tree_walk_next(tree, &walk));

	index_map_deinit(&state.callers);
	index_map_deinit(&state.callees);
	free(state.current_callee);
	vector_deinit(&state.outer_callees);
	return state.panels;
}

static uint32_t site_above(const struct call_tree *tree, uint32_t node)
{
	const struct call_node *nodes = tree->nodes.items;
	return node ? nodes[nodes[node].parent].site : INDEX_NONE;
}

struct call_panel *call_panels_of_sites(const struct call_tree *tree)
{
	AUTO_FREE struct occurrence *occurrences =
		xcalloc(tree->nodes.count, sizeof(*occurrences));
	for (uint32_t node = 0; node < tree->nodes.count; node++)
		occurrences[node] =
			(struct occurrence){ tree->nodes.items[node].site,
					     site_above(tree, node) };
	return attribute(tree, occurrences, tree->sites.count);
}

// Finds whether the stack that ends at `node` ends with these sites.
static struct occurrence match_path(const struct call_tree *tree, uint32_t node,
				    const uint32_t *sites, size_t length)
{
	const struct call_node *nodes = tree->nodes.items;
	for (; node != INDEX_NONE && nodes[node].site == sites[--length];
	     node = nodes[node].parent)
		if (!length)
			return (struct occurrence){ 0, site_above(tree, node) };
	return (struct occurrence){ INDEX_NONE, INDEX_NONE };
}

struct call_panel *call_panel_of_path(const struct call_tree *tree,
				      const uint32_t *sites, size_t length)
{
	AUTO_FREE struct occurrence *occurrences =
		xcalloc(tree->nodes.count, sizeof(*occurrences));
	for (uint32_t node = 0; node < tree->nodes.count; node++)
		occurrences[node] = match_path(tree, node, sites, length);
	return attribute(tree, occurrences, 1);
}

static void neighbours_deinit(struct neighbours *list)
{
	vector_for_each(entry, list)
		free(entry->attributed);
	vector_deinit(list);
}

void call_panels_destroy(struct call_panel *panels, size_t count)
{
	for (size_t i = 0; panels && i < count; i++) {
		neighbours_deinit(&panels[i].callers);
		neighbours_deinit(&panels[i].callees);
		free(panels[i].self);
	}
	free(panels);
}
