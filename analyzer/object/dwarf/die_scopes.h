// analyzer/object/dwarf/die_scopes.h: which DWARF entries lie around which.
#ifndef ERPROF_DIE_SCOPES_H
#define ERPROF_DIE_SCOPES_H

#include <elfutils/libdw.h>

#include "common/base/index_map.h"
#include "common/base/vector.h"

// Bounds the recursion that damaged DWARF can cause.
enum {
	MAX_SCOPE_DEPTH = 64
};

#define for_each_child(child, parent)                             \
	for (bool more_ = dwarf_child(parent, child) == 0; more_; \
	     more_ = dwarf_siblingof(child, child) == 0)

struct die_children {
	VECTOR(void *) addresses; // Of those that have been met so far.
	bool is_complete;
};

// An entry has no link to its parent, so the way to it is searched from the top
// of its unit. This remembers the entries passed on the way. All zeros is
// empty.
struct die_scopes {
	struct index_map by_parent;
	VECTOR(struct die_children) children;
};

void die_scopes_deinit(struct die_scopes *scopes);

// The entries around one, from its unit's inwards. There is room for one more.
struct scope_path {
	Dwarf_Die dies[MAX_SCOPE_DEPTH + 1];
	size_t count; // At least 1.
};

void die_scopes_find(struct die_scopes *scopes, Dwarf_Die *die,
		     struct scope_path *ret);

// The innermost function among the first `count` entries, or NULL.
Dwarf_Die *scope_path_host(struct scope_path *path, size_t count);

// If this entry of the path is the type of a C++ lambda, its position among the
// lambdas of its function, counting from 1 in the order of the source. Else 0.
unsigned die_lambda_number(struct scope_path *path, size_t index);

// Finds the function of the unit that starts last before the line of `die`, in
// the same file. Functions that the compiler made up do not count.
bool die_function_before(Dwarf_Die *die, Dwarf_Die *ret);

uint32_t die_number(Dwarf_Die *die, unsigned attribute); // 0 if it has none.

#endif
