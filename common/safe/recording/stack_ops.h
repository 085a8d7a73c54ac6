// common/safe/recording/stack_ops.h: the edits that turn one stack into the
// next.
//
// An edit is the varint `skipped << STACK_OP_BITS | op`, where `skipped` counts
// the words, upwards, that stay as they were, and then its operand.
#ifndef ERPROF_STACK_OPS_H
#define ERPROF_STACK_OPS_H

#include "common/safe/reader.h"
#include "common/safe/recording/sample.h"

enum stack_op {
	// Ends the edits if `skipped` is 0. Else all but the last `skipped - 1`
	// words become unknown, and nothing is skipped.
	STACK_OP_END,
	// The operand says how many words become unknown.
	STACK_OP_DROP,
	// Sets a word that points into a stack, as a difference from the word's
	// own address.
	STACK_OP_LINK,
	// Sets any other word, as a difference from the previous such value.
	STACK_OP_VALUE,
	// value.
};

enum {
	STACK_OP_BITS = 2
};

struct stack_edit {
	uint64_t operand; // Of STACK_OP_VALUE, the value itself.
	uint32_t skipped;
	uint32_t op;
};

// The varint that starts an edit.
static inline uint64_t stack_edit_head(enum stack_op op, uint64_t skipped)
{
	return skipped << STACK_OP_BITS | op;
}

static inline bool stack_edit_is_last(const struct stack_edit *edit)
{
	return edit->op == STACK_OP_END && !edit->skipped;
}

// Reads an edit without its operand.
static inline bool stack_edit_read_op(struct reader *in, struct stack_edit *ret)
{
	uint64_t head;
	if (!reader_varint(in, &head) ||
	    head >> STACK_OP_BITS > MAX_SEGMENT_WORDS)
		return false;
	*ret = (struct stack_edit){ .skipped = head >> STACK_OP_BITS,
				    .op = head & ((1 << STACK_OP_BITS) - 1) };
	return true;
}

// `*last_value` starts each segment at 0.
static inline bool stack_edit_read(struct reader *in, uint64_t *last_value,
				   struct stack_edit *ret)
{
	if (!stack_edit_read_op(in, ret))
		return false;
	if (ret->op == STACK_OP_END)
		return true;
	if (ret->op == STACK_OP_DROP)
		return reader_varint(in, &ret->operand);
	bool is_value = ret->op == STACK_OP_VALUE;
	if (!reader_difference(in, is_value ? *last_value : 0, &ret->operand))
		return false;
	*last_value = is_value ? ret->operand : *last_value;
	return true;
}

#endif
