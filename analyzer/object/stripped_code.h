// analyzer/object/stripped_code.h: function boundaries in code that has neither
// symbols nor unwind entries, such as stripped assembly.
//
// The boundaries depend only on the file, and not on which addresses are asked
// about.
#ifndef ERPROF_STRIPPED_CODE_H
#define ERPROF_STRIPPED_CODE_H

#include "analyzer/machine/instruction.h"
#include "analyzer/object/elf_file.h"
#include "analyzer/object/object.h"
#include "analyzer/object/range_index.h"

// All zeros is a valid start.
struct stripped_code {
	struct instruction_decoder *decoder;
	bool has_references;
	struct code_references references;
	VECTOR(struct gap *) gaps; // Those that have been asked about.
};

void stripped_code_deinit(struct stripped_code *code);

// Finds the function that holds an address. `bounds` reaches from the symbol or
// unwind entry before the address to the one after it. `file` is the object's
// binary. False if there is no code at the address.
bool stripped_code_find(struct stripped_code *code, struct object *object,
			const struct elf_file *file,
			struct address_range bounds, uint64_t elf_addr,
			struct address_range *ret);

#endif
