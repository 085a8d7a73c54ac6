// analyzer/query/tree_walk.h: every node of a call tree, entered and left.
#ifndef ERPROF_TREE_WALK_H
#define ERPROF_TREE_WALK_H

#include "analyzer/query/call_tree.h"

// All zeros enters the root.
struct tree_walk {
	uint32_t node;
	bool leaving; // Its children have been walked.
};

// False once the root has been left.
static inline bool tree_walk_next(const struct call_tree *tree,
				  struct tree_walk *walk)
{
	const struct call_node *node = &tree->nodes.items[walk->node];
	if (!walk->leaving && node->first_child != INDEX_NONE)
		walk->node = node->first_child;
	else if (!walk->leaving)
		walk->leaving = true;
	else if (node->next_sibling != INDEX_NONE)
		*walk = (struct tree_walk){ node->next_sibling, false };
	else
		walk->node = node->parent;
	return walk->node != INDEX_NONE;
}

#endif
