// collector/engine/target/address_space.h: where one process has code.
//
// All zeros is an empty space.
#ifndef ERPROF_ADDRESS_SPACE_H
#define ERPROF_ADDRESS_SPACE_H

#include "collector/engine/target/binary.h"
#include "common/base/vector.h"

struct code_region {
	uint64_t time_ns;
	uint64_t start, end, file_offset;
	char *path; // Empty for generated code.
	struct binary_identity identity;
	bool unwritten; // The recording needs a mapping record for it.
	// When anonymous memory was mapped over this code of a file, or 0. It
	// is not yet known whether that memory has a copy of the code.
	uint64_t covered_ns;
	bool is_likely_copy;
};

struct address_space {
	VECTOR(struct code_region) regions; // By address; they do not overlap.
};

void address_space_deinit(struct address_space *space);

// For a forked process, whose image has no mapping records yet.
struct address_space address_space_copy(const struct address_space *space);

// Copies the parts from `start` to `end` of the regions that have a file.
struct address_space address_space_copy_files(const struct address_space *space,
					      uint64_t start, uint64_t end);

// Adds a region in place of whatever it overlaps, as mmap() does. It takes over
// the region's path, and decides whether the region is `unwritten`.
void address_space_add(struct address_space *space, struct code_region region);

struct code_region *address_space_find(const struct address_space *space,
				       uint64_t address);

#endif
