// analyzer/unwind/prologue.h: what a function has done to its frame, from its
// entry up to an address.
//
// It finds the caller where inference.h cannot, as in a function that has no
// CFI and never returns. It also gives the frame pointer of a sleeping thread,
// of which the kernel shows only SP and PC.
#ifndef ERPROF_PROLOGUE_H
#define ERPROF_PROLOGUE_H

#include "analyzer/machine/instruction.h"
#include "analyzer/object/frame_rule.h"

// These are guesses: check the caller that they give.
struct prologue {
	// The kind is RULE_FROM_SP, RULE_FROM_FP or RULE_NONE.
	struct frame_rule rule;
	// FP less SP. It is negative if the function keeps no frame pointer, or
	// uses alloca().
	int32_t fp_distance;
	// A path from the entry reached the address. If not, the answers are
	// those for the function's first call.
	bool is_exact;
	bool has_switched_stacks; // SP comes from an argument or from memory.
};

// Describes the moment before the instruction that holds `elf_addr`.
struct prologue prologue_read(struct instruction_decoder *decoder,
			      struct object *object, uint64_t elf_addr);

#endif
