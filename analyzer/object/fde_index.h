// analyzer/object/fde_index.h: function boundaries from .eh_frame, which
// stripping leaves in place.
#ifndef ERPROF_FDE_INDEX_H
#define ERPROF_FDE_INDEX_H

#include "analyzer/object/elf_file.h"
#include "analyzer/object/range_index.h"

// Adds the range of each frame description entry, and sorts.
void fde_index_build(const struct elf_file *file, struct range_index *index);

#endif
