// analyzer/query/sites.h: the sites that an address stands for.
#ifndef ERPROF_SITES_H
#define ERPROF_SITES_H

#include "analyzer/profile/stacks.h"
#include "analyzer/query/call_tree.h"
#include "analyzer/query/events.h"

// Numbers functions and files alike for all the trees of a query.
struct site_names *site_names_create(void);
void site_names_destroy(struct site_names *names); // Accepts NULL.

// The function, named like "<libc.so.6>", that stands for all of an object.
const struct function *whole_object_function(struct query *query,
					     struct object *object);

// Adds sites to one tree, as its addresses are met.
struct site_resolver *site_resolver_create(struct query *query,
					   enum granularity granularity,
					   struct call_tree *tree);
void site_resolver_destroy(struct site_resolver *resolver);

// Call first. Finds the stacks that selected events pass through, and looks up
// their names in parallel. Returns a new array with 0 for each of those stacks,
// and INDEX_NONE for the others. The events go to `visit` too, if there is one,
// perhaps on another thread.
uint32_t *site_resolver_prepare(struct site_resolver *resolver,
				event_visitor *visit, void *context);

struct site_chain {
	// Outermost first; valid until another address is resolved.
	const uint32_t *sites;
	size_t count;
};

// The sites that the innermost frame of a stack adds to those of its parent.
// There are none if both frames lie in one object that is hidden or shows only
// its API.
struct site_chain site_resolver_chain(struct site_resolver *resolver,
				      uint32_t stack);

#endif
