// analyzer/object/split_unit.h: the .dwo files of split DWARF.
//
// `folder` holds the file that has the skeleton unit, and ends with a slash.
#ifndef ERPROF_SPLIT_UNIT_H
#define ERPROF_SPLIT_UNIT_H

#include "analyzer/object/search.h"

bool split_unit_is_skeleton(Dwarf_Die *unit);

// The root of the unit's entries: that of its .dwo file, or else its own.
Dwarf_Die split_unit_root(Dwarf_Die *unit, const char *folder,
			  struct damaged_copies *damaged);

// From 0.191, libdw also opens the package of units beside the file at `path`.
bool split_package_is_safe(const char *path, struct damaged_copies *damaged);

void split_unit_list_file(Dwarf_Die *unit, const char *folder,
			  struct archive_list *list);

#endif
