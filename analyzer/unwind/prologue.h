// analyzer/unwind/prologue.h: the frame pointer, where it was not recorded.
//
// Of a sleeping thread the kernel shows only SP and PC. A function's own code
// says how far above SP it keeps its frame pointer, unless it uses alloca().
#ifndef ERPROF_PROLOGUE_H
#define ERPROF_PROLOGUE_H

#include "analyzer/object/object.h"
#include "analyzer/unwind/instruction.h"

// FP less SP at `elf_addr`, or a negative number. It is a guess: check the
// caller that it gives.
int64_t prologue_fp_distance(struct instruction_decoder *decoder,
			     struct object *object, uint64_t elf_addr);

#endif
