// The unwinder's knowledge of x86-64. Capstone decodes the instructions.
#include "analyzer/unwind/arch_ops.h"
#include "common/safe/macros.h"

static bool is_register(const cs_x86_op *operand, x86_reg name)
{
	return operand->type == X86_OP_REG && operand->reg == name;
}

static bool is_offset_from(const cs_x86_op *operand, x86_reg base)
{
	return operand->type == X86_OP_MEM && operand->mem.base == base &&
	       operand->mem.index == X86_REG_INVALID;
}

// Describes an instruction whose first operand is rsp. Only a few forms can be
// followed. A comparison or a test names rsp without changing it.
static void note_sp_write(unsigned id, const cs_x86_op *source,
			  struct instruction *ret)
{
	if ((id == X86_INS_ADD || id == X86_INS_SUB) &&
	    source->type == X86_OP_IMM) {
		ret->sp_change_before =
			id == X86_INS_ADD ? source->imm : -source->imm;
	} else if (id == X86_INS_LEA && (is_offset_from(source, X86_REG_RSP) ||
					 is_offset_from(source, X86_REG_RBP))) {
		ret->sets_sp_from_fp = source->mem.base == X86_REG_RBP;
		ret->sp_change_before = source->mem.disp;
	} else if (id == X86_INS_MOV && is_register(source, X86_REG_RBP)) {
		ret->sets_sp_from_fp = true;
	} else {
		ret->loses_sp = id != X86_INS_CMP && id != X86_INS_TEST;
	}
}

// Describes what an instruction with two operands does to rsp and rbp.
static void note_move(const cs_insn *decoded, struct instruction *ret)
{
	const cs_x86_op *to = &decoded->detail->x86.operands[0], *from = to + 1;
	if (is_register(to, X86_REG_RSP)) {
		note_sp_write(decoded->id, from, ret);
	} else if (decoded->id != X86_INS_MOV) {
		return;
	} else if (is_register(to, X86_REG_RBP)) {
		ret->sets_fp_from_sp = is_register(from, X86_REG_RSP);
		if (is_offset_from(from, X86_REG_RSP))
			ret->fp_slot =
				(struct slot_use){ SLOT_LOAD, from->mem.disp };
	} else if (is_register(from, X86_REG_RBP) &&
		   is_offset_from(to, X86_REG_RSP)) {
		ret->fp_slot = (struct slot_use){ SLOT_STORE, to->mem.disp };
	}
}

static void find_effects(const cs_insn *decoded, struct instruction *ret)
{
	const cs_x86 *detail = &decoded->detail->x86;
	const cs_x86_op *first = &detail->operands[0];
	bool names_fp = detail->op_count && is_register(first, X86_REG_RBP);
	switch (decoded->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
		ret->sp_change_before = -8;
		ret->fp_slot.access = names_fp ? SLOT_STORE : SLOT_UNTOUCHED;
		return;
	case X86_INS_LEAVE:
		ret->sets_sp_from_fp = names_fp = true;
		__attribute__((fallthrough));
	case X86_INS_POP:
	case X86_INS_POPFQ:
		ret->fp_slot.access = names_fp ? SLOT_LOAD : SLOT_UNTOUCHED;
		ret->sp_change_after = 8;
		return;
	case X86_INS_RET:
		ret->flow = FLOW_RETURN;
		return;
	case X86_INS_CALL:
		ret->flow = FLOW_CALL;
		return;
	case X86_INS_NOP:
		ret->flow = FLOW_PADDING;
		return;
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD2:
		ret->flow = FLOW_STOP;
		return;
	}
	if (memchr(decoded->detail->groups, CS_GRP_JUMP,
		   decoded->detail->groups_count)) {
		ret->flow = first->type != X86_OP_IMM	 ? FLOW_INDIRECT_JUMP
			    : decoded->id == X86_INS_JMP ? FLOW_JUMP
							 : FLOW_BRANCH;
		ret->target = first->imm;
	} else if (detail->op_count == 2) {
		note_move(decoded, ret);
	}
}

static struct instruction decode(struct instruction_decoder *decoder,
				 struct bytes code, uint64_t address)
{
	const cs_insn *decoded = instruction_decoder_run(
		decoder, CS_ARCH_X86, CS_MODE_64, code, address);
	if (!decoded)
		return (struct instruction){ .flow = FLOW_STOP };
	struct instruction instruction = { .size = decoded->size };
	find_effects(decoded, &instruction);
	return instruction;
}

// Returns the length of an indirect call, not counting prefixes, from the two
// bytes that follow its opcode. The ModRM byte says whether a SIB byte and a
// displacement of one or four bytes come next.
static size_t indirect_call_size(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	if (mode == 3)
		return 2;
	bool has_sib = base == 4;
	bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;
	return 2 + has_sib + (mode == 2 || is_absolute ? 4 : mode);
}

// Instructions vary in length and cannot be decoded backwards, so this tries
// each length that a call can have. A direct call is e8 and four bytes. An
// indirect call is ff and a ModRM byte whose middle field is 2.
static bool ends_with_call(struct bytes code)
{
	for (size_t size = 2; size <= MIN(code.size, 7); size++) {
		const uint8_t *at = code.data + code.size - size;
		if (size == 5 && at[0] == 0xe8)
			return true;
		if (at[0] == 0xff && (at[1] >> 3 & 7) == 2 &&
		    indirect_call_size(at[1], size > 2 ? at[2] : 0) == size)
			return true;
	}
	return false;
}

// The trampoline is "mov $15, %rax; syscall", or the same with %eax.
static bool is_signal_return(struct bytes code)
{
	return CODE_STARTS_WITH(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
	       CODE_STARTS_WITH(code, "\xb8\x0f\0\0\0\x0f\x05");
}

// The trampoline starts "mov %rbx, %rsp; mov (%rsp), %rdi", perhaps after
// an endbr64.
static bool is_context_end(struct bytes code)
{
	if (CODE_STARTS_WITH(code, "\xf3\x0f\x1e\xfa"))
		code = (struct bytes){ code.data + 4, code.size - 4 };
	return CODE_STARTS_WITH(code, "\x48\x89\xdc\x48\x8b\x3c\x24");
}

// The kernel saves r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp and rip.
static const uint8_t signal_register_order[X86_64_PC + 1] = {
	8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16
};

const struct unwind_ops x86_64_unwind_ops = {
	.decode = decode,
	.ends_with_call = ends_with_call,
	.is_signal_return = is_signal_return,
	// The stack pointer is at a ucontext_t, which has them at this offset.
	.signal_registers_offset = 40,
	.signal_register_order = signal_register_order,
	.is_context_end = is_context_end,
	.frame_record = { .kind = RULE_FROM_FP,
			  .cfa_offset = 16,
			  .return_offset = -8,
			  .fp_offset = -16 },
	.frame_record_is_at_top = true,
};
