// analyzer/unwind/expression.h: the DWARF expressions of call frame
// information.
#ifndef ERPROF_DWARF_EXPRESSION_H
#define ERPROF_DWARF_EXPRESSION_H

#include "analyzer/object/frame_rule.h"
#include "analyzer/unwind/stack_memory.h"

struct expression_inputs {
	const struct registers *regs;
	struct stack_memory *memory;
	uint64_t cfa;
};

// False if it needs a register or word that is not known, or is malformed.
bool dwarf_expression_evaluate(struct dwarf_expression expression,
			       const struct expression_inputs *inputs,
			       uint64_t *ret);

#endif
