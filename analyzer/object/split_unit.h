// analyzer/object/split_unit.h: the .dwo files of split DWARF.
//
// `folder` holds the file that has the skeleton unit, and ends with a slash.
#ifndef ERPROF_SPLIT_UNIT_H
#define ERPROF_SPLIT_UNIT_H

#include "analyzer/object/search.h"

bool split_unit_is_skeleton(Dwarf_Die *unit);

// The root of the unit's entries: that of its .dwo file, or else its own.
Dwarf_Die split_unit_root(Dwarf_Die *unit, const char *folder);

void split_unit_list_file(Dwarf_Die *unit, const char *folder,
			  struct archive_list *list);

#endif
