// analyzer/object/split_unit.h: the .dwo files of split DWARF.
//
// `folder` holds the file that has the skeleton unit, and ends with a slash.
#ifndef ERPROF_SPLIT_UNIT_H
#define ERPROF_SPLIT_UNIT_H

#include "analyzer/object/search.h"

bool split_unit_is_skeleton(Dwarf_Die *unit);

// The root of the unit's entries: that of its .dwo file, or else its own.
Dwarf_Die split_unit_root(Dwarf_Die *unit, const char *folder,
			  struct archive_set *archives);

// From 0.191, libdw also opens the package of units beside the file at `path`.
bool split_package_is_safe(const char *path, struct archive_set *archives);

// Copies the unit's .dwo file into an archive.
struct error *split_unit_archive(Dwarf_Die *unit, const char *folder,
				 struct archive_store *store);

#endif
