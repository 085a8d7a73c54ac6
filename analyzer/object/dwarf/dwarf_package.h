// analyzer/object/dwarf/dwarf_package.h: a .dwp file, which holds the .dwo
// files of a whole program.
#ifndef ERPROF_DWARF_PACKAGE_H
#define ERPROF_DWARF_PACKAGE_H

#include "analyzer/object/elf_file.h"
#include "common/base/buffer.h"

// Opens a package and decompresses its sections. NULL if the file is not one.
struct elf_file *dwarf_package_open(const char *path);

// Fills an empty buffer with a .dwo file for the unit with this id. False if
// the package lacks the unit, or is damaged.
bool dwarf_package_extract(const struct elf_file *package, uint64_t unit_id,
			   struct buffer *ret);

#endif
