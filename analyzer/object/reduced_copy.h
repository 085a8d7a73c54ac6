// analyzer/object/reduced_copy.h: as much of an ELF file as a profile needs.
//
// A reduced copy has some parts of the file, each at its original offset, and
// the names that the sampled functions had when it was made. The names are
// stored as reports show them, since they may have come from DWARF, from
// MiniDebugInfo or from the code of other functions, and none of that is kept.
//
// Each experiment, and each rank of an MPI job, makes its own copy. A reader
// merges all the copies of one file.
#ifndef ERPROF_REDUCED_COPY_H
#define ERPROF_REDUCED_COPY_H

#include <stddef.h>

#include <libiberty/hashtab.h>

#include "analyzer/object/elf_file.h"
#include "analyzer/object/function.h"
#include "common/base/buffer.h"

// These are stored.
enum reduced_flags {
	REDUCED_HAD_DEBUG_FILE = 1 << 0,
	REDUCED_HAD_LINES = 1 << 1,
};

// A row of the table in .eh_frame_hdr. The table follows its 32-bit count.
enum {
	FDE_ROW_SIZE = 8
};

// Contiguous code of one function.
struct kept_code {
	uint64_t low, high; // The addresses that this entry answers for.
	uint64_t start, end; // The bounds of the code; equal if not known.
	const char *symbol; // NULL if it had none.
	struct function *function;
};

DEFINE_VECTOR(kept_codes, struct kept_code);

// What to store.
struct reduction_plan {
	unsigned flags;
	struct bytes file;
	struct range_index parts; // Offsets, in any order. They may overlap.
	uint64_t fde_table_offset; // 0 unless only some of its rows are kept.
	struct kept_codes codes;
};

// Appends the stored form to `out`. False if the file is too large.
bool reduced_copy_encode(struct reduction_plan *plan, struct buffer *out);

// Start with { .object = O }, add each stored copy, and then finish.
struct reduced_copy {
	struct object *object; // For the functions.
	// Set if the real binary is at hand. A copy then adds nothing, and is
	// not read, unless it was made with debug information.
	bool has_real_binary;
	unsigned flags;
	struct elf_file *file; // NULL until finished, and if it is damaged.
	struct range_index parts; // Once finished, in order and apart.
	struct kept_codes codes;
	struct range_index code_ranges;

	uint8_t *image;
	uint64_t size, fde_table_offset;
	htab_t functions;
	VECTOR(void *) blocks; // The functions point into these.
};

// False if `stored` is damaged. What came before the damage stays.
bool reduced_copy_add(struct reduced_copy *copy, struct bytes stored);
void reduced_copy_finish(struct reduced_copy *copy);
void reduced_copy_deinit(struct reduced_copy *copy);

// The bytes from an offset in the file to the end of its part. Empty if that
// offset was not kept.
struct bytes reduced_copy_bytes(const struct reduced_copy *copy,
				uint64_t offset);

// NULL if the address was in no sampled function.
const struct kept_code *reduced_copy_code(const struct reduced_copy *copy,
					  uint64_t elf_addr);

// Where the kept function with this symbol, in any version, starts; or 0.
uint64_t reduced_copy_address(const struct reduced_copy *copy,
			      const char *name);

#endif
