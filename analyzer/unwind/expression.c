#include "analyzer/unwind/expression.h"

#include <dwarf.h>

enum {
	MAX_DEPTH = 32,
	MAX_STEPS = 1000, // An expression can loop.
	BRANCH_SIZE = 3, // A branch is relative to its own end.
};

// DWARF's stack machine. Operations go on after `failed` is set, which spares a
// check after each one. Their results then mean nothing, but every access stays
// in bounds.
struct machine {
	uint64_t values[MAX_DEPTH];
	size_t depth;
	bool failed;
};

static void push(struct machine *m, uint64_t value)
{
	if (m->depth < MAX_DEPTH)
		m->values[m->depth++] = value;
	else
		m->failed = true;
}

static uint64_t peek(struct machine *m, uint64_t below_top)
{
	m->failed |= below_top >= m->depth;
	return m->failed ? 0 : m->values[m->depth - 1 - below_top];
}

static uint64_t pop(struct machine *m)
{
	uint64_t value = peek(m, 0);
	m->depth -= !m->failed;
	return value;
}

static void push_register(struct machine *m, const struct registers *regs,
			  uint64_t number, uint64_t offset)
{
	if (number < MAX_REGISTERS && registers_has(regs, number))
		push(m, regs->values[number] + offset);
	else
		m->failed = true;
}

// Replaces the address on top with the `size` bytes that it points to. A sample
// holds whole words, so those bytes must lie within one word.
static void dereference(struct machine *m, struct stack_memory *memory,
			uint64_t size)
{
	uint64_t address = pop(m), skipped = address % 8, word = 0;
	m->failed |= !size || size > 8 - skipped ||
		     stack_read(memory, address - skipped, &word) != WORD_KNOWN;
	if (!m->failed)
		push(m, word >> skipped * 8 & UINT64_MAX >> (64 - size * 8));
}

// Pops two operands and applies the operator. An operator that is not known, or
// a division by zero, fails the expression.
static uint64_t binary_result(struct machine *m, unsigned atom)
{
	uint64_t b = pop(m), a = pop(m);
	int order = COMPARE((int64_t)a, (int64_t)b);
	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (!b)
			break;
		// Dividing the lowest number by -1 would trap, so negate.
		return b == UINT64_MAX ? -a
				       : (uint64_t)((int64_t)a / (int64_t)b);
	case DW_OP_mod:
		if (!b)
			break;
		return a % b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (int64_t)a >> MIN(b, 63);
	case DW_OP_eq:
		return order == 0;
	case DW_OP_ne:
		return order != 0;
	case DW_OP_lt:
		return order < 0;
	case DW_OP_le:
		return order <= 0;
	case DW_OP_gt:
		return order > 0;
	case DW_OP_ge:
		return order >= 0;
	}
	m->failed = true;
	return 0;
}

// Moves the top value down, below the next `count`.
static void bury_top(struct machine *m, size_t count)
{
	uint64_t top = peek(m, 0);
	peek(m, count);
	if (m->failed)
		return;
	uint64_t *at = &m->values[m->depth - 1];
	for (; count; count--, at--)
		at[0] = at[-1];
	*at = top;
}

// Performs an operation that only copies, drops or reorders the machine's
// values. Returns false for any other operation.
static bool rearrange(struct machine *m, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_nop:
	case DW_OP_stack_value:
		return true;
	case DW_OP_drop:
		pop(m);
		return true;
	case DW_OP_dup:
	case DW_OP_over:
		push(m, peek(m, op->atom == DW_OP_over));
		return true;
	case DW_OP_pick:
		push(m, peek(m, op->number));
		return true;
	case DW_OP_swap:
	case DW_OP_rot:
		bury_top(m, op->atom == DW_OP_rot ? 2 : 1);
		return true;
	default:
		return false;
	}
}

static void execute(struct machine *m, const Dwarf_Op *op,
		    const struct expression_inputs *inputs)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		push(m, inputs->cfa);
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(m, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts: // libdw has sign-extended it.
		push(m, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(m, inputs->regs, op->atom - DW_OP_breg0,
			      op->number);
		break;
	case DW_OP_bregx:
	case DW_OP_regx:
		push_register(m, inputs->regs, op->number,
			      op->atom == DW_OP_bregx ? op->number2 : 0);
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		dereference(m, inputs->memory,
			    op->atom == DW_OP_deref ? 8 : op->number);
		break;
	case DW_OP_plus_uconst:
		push(m, pop(m) + op->number);
		break;
	case DW_OP_neg:
		push(m, -pop(m));
		break;
	case DW_OP_not:
		push(m, ~pop(m));
		break;
	case DW_OP_abs:
		push(m, (int64_t)peek(m, 0) < 0 ? -pop(m) : pop(m));
		break;
	default:
		if (!rearrange(m, op))
			push(m, binary_result(m, op->atom));
	}
}

// Returns the index of the operation that a branch leads to. If none starts at
// that offset, the index is past the last, which ends the expression.
static size_t branch_target(struct dwarf_expression expression,
			    const Dwarf_Op *branch)
{
	uint64_t offset =
		branch->offset + BRANCH_SIZE + (int16_t)branch->number;
	size_t at = 0;
	while (at < expression.count && expression.ops[at].offset != offset)
		at++;
	return at;
}

bool dwarf_expression_evaluate(struct dwarf_expression expression,
			       const struct expression_inputs *inputs,
			       uint64_t *ret)
{
	struct machine m;
	m.depth = 0;
	m.failed = false;
	for (size_t at = 0, steps = 0; at < expression.count && !m.failed;) {
		const Dwarf_Op *op = &expression.ops[at++];
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			execute(&m, op, inputs);
		else if (op->atom == DW_OP_skip || pop(&m))
			at = branch_target(expression, op);
		m.failed |= ++steps > MAX_STEPS;
	}
	*ret = pop(&m);
	return !m.failed;
}
