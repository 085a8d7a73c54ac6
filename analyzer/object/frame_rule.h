// analyzer/object/frame_rule.h: call frame information, one address at a time.
//
// The canonical frame address (CFA) is the caller's stack pointer. The rule for
// an address is worked out once, and shared by all threads.
#ifndef ERPROF_FRAME_RULE_H
#define ERPROF_FRAME_RULE_H

#include <elfutils/libdw.h>

#include "analyzer/object/object.h"

enum frame_rule_kind {
	RULE_NONE, // Nothing describes this address.
	RULE_OUTERMOST, // There is no caller.
	RULE_FROM_SP, // The CFA is the stack pointer plus `cfa_offset`.
	RULE_FROM_FP, // The same with the frame pointer.
	RULE_GENERAL, // Ask object_register_rules().
};

// Enough to follow the stack pointer, the frame pointer and the PC.
struct frame_rule {
	int32_t cfa_offset;
	// From the CFA to where they are saved. 0: still in their registers.
	int32_t return_offset, fp_offset;
	uint8_t kind; // enum frame_rule_kind.
	bool is_signal_frame;
	bool ends_row; // The next address has another rule, or none.
};

struct frame_rule object_frame_rule(struct object *object, uint64_t elf_addr);

struct dwarf_expression {
	const Dwarf_Op *ops;
	size_t count;
};

struct register_rule {
	unsigned number;
	bool is_value; // Otherwise the expression gives where the value is.
	struct dwarf_expression expression;
};

// How to get every register of the caller.
struct register_rules {
	struct dwarf_expression cfa;
	uint64_t unchanged; // A bit for each register that keeps its value.
	unsigned return_register;
	bool is_signal_frame;
	size_t count;
	struct register_rule saved[];
};

// NULL if nothing describes this address.
const struct register_rules *object_register_rules(struct object *object,
						   uint64_t elf_addr);

#endif
