// analyzer/unwind/inference.h: frame rules for code that has none.
//
// Start-up stubs, some PLTs and much hand-written assembly come without call
// frame information. The instructions from an address to a return show where
// the return address is.
#ifndef ERPROF_INFERENCE_H
#define ERPROF_INFERENCE_H

#include "analyzer/object/frame_rule.h"
#include "analyzer/unwind/instruction.h"

// For a thread that goes on at `elf_addr`. The kind is RULE_FROM_SP,
// RULE_FROM_FP or RULE_NONE. It is a guess: check the caller that it gives.
struct frame_rule infer_frame_rule(struct instruction_decoder *decoder,
				   struct object *object, uint64_t elf_addr);

// Whether the next few instructions branch to a thread's outermost frame, as
// those after the clone system call do.
bool infer_thread_start(struct instruction_decoder *decoder,
			struct object *object, uint64_t elf_addr);

#endif
