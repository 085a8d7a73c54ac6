// analyzer/object/fde_index.h: function boundaries from .eh_frame, which
// stripping leaves in place.
#ifndef ERPROF_FDE_INDEX_H
#define ERPROF_FDE_INDEX_H

#include "analyzer/object/elf_file.h"
#include "analyzer/object/range_index.h"

// Start with { .file = F }; the file may be NULL.
struct fde_index {
	const struct elf_file *file;
	bool is_read;
	Elf_Data *entries;
	uint64_t entries_addr;
	// The linker's sorted table; or else, as in a static program, our own.
	struct bytes table;
	uint64_t table_base;
	struct range_index ranges;
};

void fde_index_deinit(struct fde_index *index);

// The range of the frame description entry that covers an address.
bool fde_index_find(struct fde_index *index, uint64_t elf_addr,
		    struct address_range *ret);

// Shrinks `gap` so that it overlaps no entry. It holds the address, which no
// entry covers.
void fde_index_narrow_gap(struct fde_index *index, uint64_t elf_addr,
			  struct address_range *gap);

#endif
