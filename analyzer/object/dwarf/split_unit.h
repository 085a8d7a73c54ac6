// analyzer/object/dwarf/split_unit.h: the .dwo and .dwp files of split DWARF.
#ifndef ERPROF_SPLIT_UNIT_H
#define ERPROF_SPLIT_UNIT_H

#include "analyzer/object/search.h"

// Where the split units of one binary are looked for.
struct split_files {
	const struct search_paths *paths;
	const char *binary_path; // As recorded.
	char *path; // Of the file that has the skeleton units; may be NULL.
	char *folder; // Of that file, with a slash at the end.
	bool packages_searched;
	VECTOR(struct elf_file *) packages;
};

// Borrows `paths` and `binary_path`.
void split_files_init(struct split_files *files,
		      const struct search_paths *paths, const char *binary_path,
		      const char *path);
void split_files_deinit(struct split_files *files);

bool split_unit_is_skeleton(Dwarf_Die *unit);

// The root of the entries of a unit of `file`: that of its split unit, or else
// its own. No other thread may be reading the file.
Dwarf_Die split_unit_root(struct split_files *files,
			  const struct elf_file *file, Dwarf_Die *unit);

// From 0.191, libdw also opens the package of units beside the file at `path`.
bool split_package_is_safe(const char *path, struct archive_set *archives);

// Adds the unit's .dwo file to an archive, also if it is part of a package.
struct error *split_unit_archive(struct split_files *files, Dwarf_Die *unit,
				 struct archive_store *store);

#endif
