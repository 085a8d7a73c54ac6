// analyzer/query/call_tree.h: the selected stacks, with names and costs.
#ifndef ERPROF_CALL_TREE_H
#define ERPROF_CALL_TREE_H

#include "analyzer/object/object.h"
#include "analyzer/query/query.h"

// What makes two frames the same. Finer granularities read more debug
// information.
enum granularity {
	PER_OBJECT, // Frames of one object in a row become one.
	PER_FUNCTION,
	PER_LINE, // A function, file and line.
	PER_PC, // An address, in the function that it was compiled into.
	// An address, function, file and line: with inlining, several an
	// address. For exports that keep everything.
	PER_FRAME,
	GRANULARITY_COUNT
};

// A row of a flat profile.
struct site {
	// Lasts as long as the query. <Total>, <truncated> and <unsampled> have
	// no object. At PER_OBJECT, and for a hidden object, it is named like
	// "<libc.so.6>".
	const struct function *function;
	uint32_t function_index; // Small, and the same in all of a query's
				 // trees.
	const char *file; // From PER_LINE on; NULL if unknown.
	uint32_t line; // 0 if unknown.
	// From PER_PC on. In a caller it lies within the call instruction:
	// it is the return address less one.
	uint64_t elf_addr;
	bool is_return; // From PER_PC on: whether it is such an address.
	bool inlined; // At PER_FRAME: into the frame that is its parent.
};

// A call path. A parent's index is below its children's.
struct call_node {
	uint32_t site;
	uint32_t parent, first_child, next_sibling; // Or INDEX_NONE.
};

// Node 0 is the root, and site 0 is its <Total>. Only what the selected events
// passed through is here, in no useful order but the same on every run. Stacks
// can be 100,000s of frames deep: do not recurse.
struct call_tree {
	size_t slot_count;
	VECTOR(struct site) sites;
	VECTOR(struct call_node) nodes;
	// Use the functions below.
	struct amount *self, *total, *exclusive, *inclusive;
	uint32_t *node_of_stack; // Where the `stack` of a struct event ends.
};

// Cached; valid until the selection next changes.
const struct call_tree *query_tree(struct query *query,
				   enum granularity granularity);

// The sites of that tree, in the same order, with their exclusive and inclusive
// amounts. It may have no nodes, and is then quicker and much smaller.
const struct call_tree *query_sites(struct query *query,
				    enum granularity granularity);

// Makes query_tree() and query_sites() return `tree` at PER_FUNCTION, until it
// is called with NULL.
void query_lend_functions(struct query *query, const struct call_tree *tree);

// Drops the trees that those two have cached. Call it after an interruption
// (activity.h), which leaves them incomplete.
void query_forget_trees(struct query *query);

// The same stacks read from the leaf, for a bottom-up view: the root's
// children are the leaves. It has no `node_of_stack`. Each stack is followed
// for at most `max_depth` frames.
struct call_tree *call_tree_invert(const struct call_tree *tree,
				   size_t max_depth);

// Of the distinct stacks that have a cost.
struct stack_depths {
	uint64_t sum;
	uint32_t greatest;
};

struct stack_depths call_tree_depths(const struct call_tree *tree);

// The same stacks without recursion: a call of a site that is on the path
// already leads back to it, so "a b a c" reads "a c". `moved` receives the new
// index of each node. It has no `node_of_stack`.
struct call_tree *call_tree_fold(const struct call_tree *tree, uint32_t *moved);

// A tree in which the sites of each group are one, and which has no amounts
// yet. Groups are numbered in the order of `sites`; the root's is 0.
struct call_tree *call_tree_regroup(const struct query *query,
				    const struct call_tree *tree,
				    const uint32_t *group_of_site,
				    const struct site *sites, size_t count);

// Replaces a tree's amounts with those of the runs from `first` up to `end`.
void call_tree_fill(struct call_tree *tree, struct query *query, uint32_t first,
		    uint32_t end);

void call_tree_destroy(struct call_tree *tree); // Accepts NULL.

// What ends at this node. The root has none, so these add up to the total.
static inline const struct amount *node_self(const struct call_tree *tree,
					     uint32_t node)
{
	return tree->self + node * tree->slot_count;
}

// What ends at this node or below it.
static inline const struct amount *node_total(const struct call_tree *tree,
					      uint32_t node)
{
	return tree->total + node * tree->slot_count;
}

// For site 0, the total.
static inline const struct amount *site_exclusive(const struct call_tree *tree,
						  uint32_t site)
{
	return tree->exclusive + site * tree->slot_count;
}

// A stack counts once, however often the site is in it.
static inline const struct amount *site_inclusive(const struct call_tree *tree,
						  uint32_t site)
{
	return tree->inclusive + site * tree->slot_count;
}

// The inclusive amounts of sets of sites, such as all those of one source line.
// `group_of_site` has an index below `group_count`, or INDEX_NONE, for each
// site. Returns a new array of `group_count * slot_count` amounts.
struct amount *call_tree_inclusive_by_group(const struct call_tree *tree,
					    const uint32_t *group_of_site,
					    size_t group_count);

#endif
