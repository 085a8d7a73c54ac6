// common/format/stack_ops.h: the edits that turn one stack into the next.
//
// An edit is the varint `skipped << STACK_OP_BITS | op`, where `skipped` counts
// the words, upwards, that stay as they were, and then its operand.
#ifndef ERPROF_STACK_OPS_H
#define ERPROF_STACK_OPS_H

enum stack_op {
	STACK_OP_END,
	STACK_OP_DROP, // This many words become unknown.
	STACK_OP_LINK, // One word, as a difference from its own address.
	STACK_OP_VALUE, // One word, as a difference from the previous such
			// value.
};

enum {
	STACK_OP_BITS = 2
};

#endif
