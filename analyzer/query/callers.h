// analyzer/query/callers.h: who calls a site or a call path, and whom it
// calls.
//
// Under recursion a stack goes to the caller of the outermost occurrence and to
// the callee of the innermost; other neighbours are listed with nothing. So the
// callers, and the callees with `self`, each add up to `inclusive`.
#ifndef ERPROF_CALLERS_H
#define ERPROF_CALLERS_H

#include "analyzer/query/call_tree.h"

struct neighbour {
	uint32_t site; // A stack's outermost frame has the caller 0, <Total>.
	struct amount *attributed;
};

DEFINE_VECTOR(neighbours, struct neighbour);

struct call_panel {
	struct neighbours callers, callees; // In no useful order.
	struct amount *self, *inclusive;
};

// An array with the panel of each site, made in one pass.
struct call_panel *call_panels_of_sites(const struct call_tree *tree);

// One panel, for `length` (1 or more) sites that call each other directly,
// outermost first.
struct call_panel *call_panel_of_path(const struct call_tree *tree,
				      const uint32_t *sites, size_t length);

void call_panels_destroy(struct call_panel *panels, size_t count);

#endif
