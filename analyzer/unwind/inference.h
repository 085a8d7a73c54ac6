// analyzer/unwind/inference.h: frame rules for code that has none.
//
// Start-up stubs, some PLTs and much hand-written assembly come without call
// frame information. The instructions from an address to a return show where
// the return address is.
#ifndef ERPROF_INFERENCE_H
#define ERPROF_INFERENCE_H

#include "analyzer/object/frame_rule.h"
#include "analyzer/unwind/simulation.h"

// The caller's registers, in terms of those of a frame.
struct inferred_registers {
	struct value regs[MAX_REGISTERS];
};

// For a thread that goes on at `elf_addr`. It is a guess: check the caller that
// it gives. If the kind is RULE_GENERAL, only `ret` describes the caller; if it
// is RULE_NONE, nothing does. `ret` is optional.
struct frame_rule infer_frame_rule(struct instruction_decoder *decoder,
				   struct object *object, uint64_t elf_addr,
				   struct inferred_registers *ret);

// Whether every path from `elf_addr` ends in a trap, an endless loop, or a call
// that does not return.
bool infer_no_return(struct instruction_decoder *decoder, struct object *object,
		     uint64_t elf_addr);

// Whether the next few instructions branch to a thread's outermost frame, as
// those after the clone system call do.
bool infer_thread_start(struct instruction_decoder *decoder,
			struct object *object, uint64_t elf_addr);

#endif
