// Computes the exclusive and inclusive costs of sites directly from the trie of
// stacks. A call tree would give the same result, but has amounts for every
// node, and those would be most of a large profile's memory. Here only the
// stacks at which events end have amounts, and a depth-first walk keeps the
// running totals of its current path.
#include "analyzer/query/sites.h"
#include "analyzer/query/tree_cache.h"
#include "common/base/activity.h"

// The amounts of the stacks at which events end.
struct leaves {
	size_t slot_count;
	uint32_t *of_stack; // Indexes the amounts, or is INDEX_NONE.
	VECTOR(struct amount) amounts;
};

// The trie has links only to parents, and a walk needs them to children. 0
// means none, since the root is nobody's child.
struct link {
	uint32_t first_child, next_sibling;
};

// A stack on the way from the root to where the walk is.
struct step {
	uint32_t stack;
	// The site that gets the stack's exclusive cost. If the stack's own
	// frame adds no site, it is that of its parent.
	uint32_t innermost_site;
	struct site_chain chain;
};

struct walk {
	struct call_tree *costs;
	struct site_resolver *resolver;
	const struct stacks *stacks;
	const struct leaves *leaves;
	uint32_t *times_on_path; // By site.
	VECTOR(struct step) path;
	VECTOR(struct amount) totals; // Of each step's subtree, so far.
};

static void add_to_leaf(void *context, const struct event *event)
{
	struct leaves *leaves = context;
	size_t slots = leaves->slot_count;
	uint32_t *leaf = &leaves->of_stack[event->stack];
	if (*leaf == INDEX_NONE) {
		*leaf = leaves->amounts.count / slots;
		for (size_t i = 0; i < slots; i++)
			vector_push(&leaves->amounts, event->amounts[i]);
	} else {
		amounts_add(leaves->amounts.items + *leaf * slots,
			    event->amounts, slots);
	}
}

// Links each selected stack to its parent. It also resolves the stacks in the
// order that query_tree() does, so that both number the sites alike.
static struct link *link_stacks(const struct stacks *stacks,
				const uint32_t *marks,
				struct site_resolver *resolver)
{
	struct link *links = XCNEWVEC(struct link, stacks->nodes.count);
	for (size_t i = 1; i < stacks->nodes.count && !activity_must_stop();
	     i++) {
		if (marks[i] == INDEX_NONE)
			continue;
		site_resolver_chain(resolver, i);
		struct link *parent = &links[stacks->nodes.items[i].parent];
		links[i].next_sibling = parent->first_child;
		parent->first_child = i;
	}
	return links;
}

static void enter(struct walk *walk, uint32_t stack)
{
	size_t depth = walk->path.count, slots = walk->costs->slot_count;
	struct step step = { stack, 0,
			     site_resolver_chain(walk->resolver, stack) };
	if (depth)
		step.innermost_site =
			walk->path.items[depth - 1].innermost_site;
	for (size_t i = 0; i < step.chain.count; i++) {
		step.innermost_site = step.chain.sites[i];
		walk->times_on_path[step.innermost_site]++;
	}
	vector_push(&walk->path, step);

	vector_reserve(&walk->totals, (depth + 1) * slots);
	struct amount *total = walk->totals.items + depth * slots;
	memset(total, 0, slots * sizeof(*total));
	uint32_t leaf = walk->leaves->of_stack[stack];
	if (leaf == INDEX_NONE)
		return;
	amounts_add(total, walk->leaves->amounts.items + leaf * slots, slots);
	amounts_add(walk->costs->exclusive + step.innermost_site * slots, total,
		    slots);
}

// Ends the innermost step, and returns its stack. The step's total goes to the
// inclusive cost of each site that thereby leaves the path, so a recursive
// stack counts once.
static uint32_t leave(struct walk *walk)
{
	size_t depth = --walk->path.count, slots = walk->costs->slot_count;
	const struct step *step = &walk->path.items[depth];
	struct amount *total = walk->totals.items + depth * slots;
	for (size_t i = 0; i < step->chain.count; i++) {
		uint32_t site = step->chain.sites[i];
		if (!--walk->times_on_path[site])
			amounts_add(walk->costs->inclusive + site * slots,
				    total, slots);
	}
	if (depth)
		amounts_add(total - slots, total, slots);
	return step->stack;
}

// The next sibling was added to the trie at another time, so it lies far away
// in memory. Fetching it early hides the cache misses.
static void prefetch(const struct walk *walk, const struct link *links,
		     uint32_t stack)
{
	__builtin_prefetch(&links[stack]);
	__builtin_prefetch(&walk->stacks->nodes.items[stack]);
	__builtin_prefetch(&walk->leaves->of_stack[stack]);
}

static void add_up(struct walk *walk, const struct link *links)
{
	struct call_tree *costs = walk->costs;
	size_t size = costs->slot_count * sizeof(struct amount);
	costs->exclusive = xcalloc(costs->sites.count, size);
	costs->inclusive = xcalloc(costs->sites.count, size);
	walk->times_on_path = XCNEWVEC(uint32_t, costs->sites.count);
	enter(walk, STACK_ROOT);
	uint32_t next = links[STACK_ROOT].first_child;
	while (walk->path.count && !activity_must_stop()) {
		if (next) {
			prefetch(walk, links, links[next].next_sibling);
			enter(walk, next);
		}
		next = next ? links[next].first_child
			    : links[leave(walk)].next_sibling;
	}
	// The exclusive cost of <Total> is the total, by convention.
	memcpy(costs->exclusive, costs->inclusive, size);
	free(walk->times_on_path);
	vector_deinit(&walk->path);
	vector_deinit(&walk->totals);
}

struct call_tree *flat_costs_create(struct query *query,
				    enum granularity granularity)
{
	const struct profile *profile = query->profile;
	const struct stacks *stacks = profile_stacks(profile);
	struct call_tree *costs = XCNEW(struct call_tree);
	costs->slot_count = profile->slot_count;
	size_t size = stacks->nodes.count * sizeof(uint32_t);
	struct leaves leaves = { .slot_count = profile->slot_count,
				 .of_stack =
					 memset(xmalloc(size), 0xff, size) };
	struct site_resolver *resolver =
		site_resolver_create(query, granularity, costs);
	uint32_t *marks = site_resolver_prepare(resolver, add_to_leaf, &leaves);
	AUTO_FREE struct link *links = link_stacks(stacks, marks, resolver);
	free(marks);

	add_up(&(struct walk){ .costs = costs,
			       .resolver = resolver,
			       .stacks = stacks,
			       .leaves = &leaves },
	       links);
	site_resolver_destroy(resolver);
	free(leaves.of_stack);
	vector_deinit(&leaves.amounts);
	return costs;
}
