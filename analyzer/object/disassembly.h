// analyzer/object/disassembly.h: a function's instructions, as people read
// them.
#ifndef ERPROF_DISASSEMBLY_H
#define ERPROF_DISASSEMBLY_H

#include "analyzer/object/object.h"
#include "common/base/error.h"
#include "common/base/vector.h"

struct machine_instruction {
	uint64_t elf_addr;
	uint64_t target; // Of a direct jump or call; else 0.
	uint64_t slot_addr; // What it reads relative to the PC; else 0.
	char *mnemonic, *operands;
	// Why it may take long, such as "division"; or NULL.
	const char *slowness;
	bool falls_through; // Straight to the next instruction.
	bool is_call;
	bool repeats; // An interrupt can come while it is under way.
};

// One contiguous range of a function's code.
struct disassembly {
	struct object *object;
	uint64_t start, end;
	VECTOR(struct machine_instruction) instructions;
};

// Decodes the range that holds `elf_addr`.
struct error *disassembly_init(struct disassembly *code, struct object *object,
			       uint64_t elf_addr);
// Decodes as much of [start, end) as is code. It does not consult the symbols.
// This serves naming, so without Capstone the object gets a note.
struct error *disassembly_init_range(struct disassembly *code,
				     struct object *object, uint64_t start,
				     uint64_t end);
void disassembly_deinit(struct disassembly *code);

// The index of the instruction that holds an address of the range.
size_t disassembly_find(const struct disassembly *code, uint64_t elf_addr);

// A sample shows the instruction that was to run next, so its cost mostly
// belongs to the one that ran before. NULL where that cannot be told.
const struct machine_instruction *
disassembly_likely_cause(const struct disassembly *code, size_t index);

#endif
