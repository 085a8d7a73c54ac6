// analyzer/profile/sites.h: the sites that an address stands for.
#ifndef ERPROF_SITES_H
#define ERPROF_SITES_H

#include "analyzer/profile/call_tree.h"
#include "analyzer/profile/stacks.h"

// Numbers functions and files for as long as a profile lasts.
struct site_names *site_names_create(void);
void site_names_destroy(struct site_names *names); // Accepts NULL.

// The function, named like "<libc.so.6>", that stands for all of an object.
const struct function *whole_object_function(struct site_names *names,
					     struct object *object);

// Adds sites to one tree, as its addresses are met.
struct site_table *site_table_create(struct profile *profile, enum grain grain,
				     struct call_tree *tree);
void site_table_destroy(struct site_table *table);

// Call first. Looks up, in parallel, what site_table_chain() will need for the
// stacks whose mark is not INDEX_NONE.
void site_table_prepare(struct site_table *table, const uint32_t *marks);

struct site_chain {
	const uint32_t *sites; // Outermost first; valid until the next call.
	size_t count;
};

// `within_object` says that the caller lies in the same object; the chain of a
// folded object is then empty.
struct site_chain site_table_chain(struct site_table *table, uint32_t address,
				   bool within_object);

#endif
