// analyzer/object/dwarf/die_names.h: the functions and files that DWARF entries
// name.
#ifndef ERPROF_DIE_NAMES_H
#define ERPROF_DIE_NAMES_H

#include <elfutils/libdw.h>

#include "analyzer/object/dwarf/die_scopes.h"
#include "analyzer/object/function_table.h"
#include "common/base/index_map.h"
#include "common/base/vector.h"

// Start with { .table = T }.
struct die_names {
	struct function_table *table;
	// Keyed by the addresses of libdw's entries and strings.
	struct index_map indexes;
	VECTOR(void *) answers;
	struct die_scopes scopes;
};

void die_names_deinit(struct die_names *names);

// Of a subprogram or an inlined call. NULL if it has no name.
struct function *die_function(struct die_names *names, Dwarf_Die *die);

// The linkage name of a subprogram, or else its plain name; or NULL.
const char *die_symbol(Dwarf_Die *die);

// The full path of a file of the unit's line table. Accepts NULL.
const char *die_source_path(struct die_names *names, Dwarf_Die *unit,
			    const char *name);

// The file that an attribute such as DW_AT_call_file means. Accepts NULL.
const char *die_file(struct die_names *names, Dwarf_Attribute *attribute);

#endif
