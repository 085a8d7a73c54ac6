// The instructions of x86-64. Capstone decodes most of them. For vector
// instructions, and others that Capstone does not know, this file works out
// just the length.
#include "analyzer/machine/arch_ops.h"
#include "common/safe/macros.h"

// Returns the length of the ModRM byte that `r` is at, together with the SIB
// byte and the displacement that it calls for.
static size_t operand_size(struct reader r)
{
	uint8_t modrm = 0, base;
	reader_u8(&r, &modrm);
	unsigned mode = modrm >> 6;
	base = modrm;
	if (mode == 3)
		return 1;
	bool has_sib = modrm % 8 == 4;
	if (has_sib)
		reader_u8(&r, &base);
	return 1 + has_sib + (mode == 2 || (!mode && base % 8 == 5) ? 4 : mode);
}

#ifdef HAVE_CAPSTONE
// Returns the DWARF number of a general register, or NO_REGISTER. With
// `or_low_half`, the name of its low 32 bits counts too.
static unsigned number_of(x86_reg name, bool or_low_half)
{
	static const x86_reg names[X86_64_PC][2] = {
		{ X86_REG_RAX, X86_REG_EAX },  { X86_REG_RDX, X86_REG_EDX },
		{ X86_REG_RCX, X86_REG_ECX },  { X86_REG_RBX, X86_REG_EBX },
		{ X86_REG_RSI, X86_REG_ESI },  { X86_REG_RDI, X86_REG_EDI },
		{ X86_REG_RBP, X86_REG_EBP },  { X86_REG_RSP, X86_REG_ESP },
		{ X86_REG_R8, X86_REG_R8D },   { X86_REG_R9, X86_REG_R9D },
		{ X86_REG_R10, X86_REG_R10D }, { X86_REG_R11, X86_REG_R11D },
		{ X86_REG_R12, X86_REG_R12D }, { X86_REG_R13, X86_REG_R13D },
		{ X86_REG_R14, X86_REG_R14D }, { X86_REG_R15, X86_REG_R15D },
	};
	for (unsigned i = 0; i < ARRAY_SIZE(names); i++) {
		if (name == names[i][0] || (or_low_half && name == names[i][1]))
			return i;
	}
	return NO_REGISTER;
}

static unsigned register_of(const cs_x86_op *operand, bool or_low_half)
{
	return operand->type == X86_OP_REG
		       ? number_of(operand->reg, or_low_half)
		       : NO_REGISTER;
}

// Returns the register to which a memory operand adds only a constant, or
// NO_REGISTER.
static unsigned base_of(const cs_x86_op *operand)
{
	return operand->type == X86_OP_MEM &&
			       operand->mem.index == X86_REG_INVALID &&
			       operand->mem.segment == X86_REG_INVALID
		       ? number_of(operand->mem.base, false)
		       : NO_REGISTER;
}

static void add_move(struct instruction *ret, unsigned to,
		     const cs_x86_op *from)
{
	if (from->type == X86_OP_MEM)
		add_effect(ret, EFFECT_LOAD, to, base_of(from), from->mem.disp);
	else
		add_effect(ret, EFFECT_SET, to, register_of(from, false), 0);
}

static void add_pop(struct instruction *ret, unsigned to)
{
	add_effect(ret, EFFECT_LOAD, to, X86_64_SP, 0);
	if (to != X86_64_SP)
		add_effect(ret, EFFECT_SET, X86_64_SP, X86_64_SP, 8);
}

// Describes an instruction that is taken to write to its first operand.
static void note_write(const cs_insn *decoded, struct instruction *ret)
{
	const cs_x86_op *first = &decoded->detail->x86.operands[0];
	const cs_x86_op *second = first + 1;
	unsigned id = decoded->id, to = register_of(first, false);
	if (id == X86_INS_MOV && base_of(first) != NO_REGISTER) {
		add_effect(ret, EFFECT_STORE, register_of(second, false),
			   base_of(first), first->mem.disp);
	} else if (to == NO_REGISTER) {
		add_clobber(ret, register_of(first, true));
	} else if (id == X86_INS_MOV) {
		add_move(ret, to, second);
	} else if (id == X86_INS_LEA) {
		add_effect(ret, EFFECT_SET, to, base_of(second),
			   second->mem.disp);
	} else if ((id == X86_INS_ADD || id == X86_INS_SUB) &&
		   second->type == X86_OP_IMM) {
		add_effect(ret, EFFECT_SET, to, to,
			   id == X86_INS_ADD ? second->imm : -second->imm);
	} else {
		add_clobber(ret, to);
	}
	if (id == X86_INS_XCHG)
		add_clobber(ret, register_of(second, true));
}

static void note_jump(const cs_insn *decoded, struct instruction *ret)
{
	const cs_x86_op *first = &decoded->detail->x86.operands[0];
	if (first->type == X86_OP_IMM) {
		ret->flow =
			decoded->id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH;
		ret->target = first->imm;
	} else {
		ret->flow = FLOW_INDIRECT_JUMP;
		add_move(ret, X86_64_PC, first);
	}
}

static void find_effects(const cs_insn *decoded, struct instruction *ret)
{
	const cs_x86 *detail = &decoded->detail->x86;
	const cs_x86_op *first = &detail->operands[0];
	unsigned reg =
		detail->op_count ? register_of(first, false) : NO_REGISTER;
	switch (decoded->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
		add_effect(ret, EFFECT_STORE, reg, X86_64_SP, -8);
		add_effect(ret, EFFECT_SET, X86_64_SP, X86_64_SP, -8);
		return;
	case X86_INS_LEAVE:
		add_effect(ret, EFFECT_SET, X86_64_SP, X86_64_FP, 0);
		add_pop(ret, X86_64_FP);
		return;
	case X86_INS_POP:
	case X86_INS_POPFQ:
		add_pop(ret, reg);
		return;
	case X86_INS_RET:
		ret->flow = FLOW_RETURN;
		add_pop(ret, X86_64_PC);
		return;
	case X86_INS_CALL:
		ret->flow = FLOW_CALL;
		ret->target = first->type == X86_OP_IMM ? first->imm : 0;
		return;
	case X86_INS_NOP:
		ret->flow = FLOW_PADDING;
		return;
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD2:
		ret->flow = FLOW_STOP;
		return;
	case X86_INS_BT:
	case X86_INS_CMP:
	case X86_INS_TEST:
		return;
	}
	if (memchr(decoded->detail->groups, CS_GRP_JUMP,
		   decoded->detail->groups_count))
		note_jump(decoded, ret);
	else if (detail->op_count)
		note_write(decoded, ret);
}

// Returns the length of an instruction with a VEX (c4, c5) or EVEX (62) prefix,
// or 0 for any other. Capstone does not know them all. None of them changes the
// flow of control, so their length is all that matters.
static size_t vector_instruction_size(struct bytes code)
{
	enum {
		// vzeroupper and vzeroall share this opcode, and have no ModRM
		// byte.
		VZEROUPPER = 0x77
	};
	struct reader r = reader_of(code);
	uint8_t first = code.size ? code.data[0] : 0, opcode;
	size_t prefix_size = first == 0x62 ? 4 : first == 0xc4 ? 3 : 2;
	if ((first != 0x62 && first != 0xc4 && first != 0xc5) ||
	    !reader_take(&r, prefix_size) || !reader_u8(&r, &opcode))
		return 0;
	unsigned map = first == 0xc5 ? 1 : code.data[1] & 7;
	if (map == 1 && opcode == VZEROUPPER)
		return r.offset;
	bool has_constant =
		map == 3 ||
		(map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
			      (opcode >= 0xc4 && opcode <= 0xc6)));
	return r.offset + operand_size(r) + has_constant;
}

// Returns the length of another instruction that Capstone does not know, or 0.
// The new and the rare ones have an opcode that starts with 0f, and a ModRM
// byte. Those that start with 0f 3a also end with a constant.
static size_t unknown_instruction_size(struct bytes code)
{
	enum {
		MAX_PREFIXES = 4,
		UD0 = 0xff
	};
	struct reader r = reader_of(code);
	uint8_t byte = 0, opcode;
	// These are the prefixes that select an instruction, and REX.
	while (r.offset <= MAX_PREFIXES && reader_u8(&r, &byte) &&
	       (byte == 0x66 || byte == 0xf2 || byte == 0xf3 || byte >> 4 == 4))
		continue;
	if (byte != 0x0f || !reader_u8(&r, &opcode) || opcode == UD0 ||
	    ((opcode == 0x38 || opcode == 0x3a) && !reader_take(&r, 1)))
		return 0;
	return r.offset + operand_size(r) + (opcode == 0x3a);
}

static struct instruction decode(struct instruction_decoder *decoder,
				 struct bytes code, uint64_t address)
{
	struct instruction instruction = { .size = vector_instruction_size(
						   code) };
	if (instruction.size)
		return instruction;
	const cs_insn *decoded = instruction_decoder_run(
		decoder, CS_ARCH_X86, CS_MODE_64, code, address);
	if (!decoded) {
		size_t size = unknown_instruction_size(code);
		return (struct instruction){ .size = size ?: 1,
					     .flow = size ? FLOW_NEXT
							  : FLOW_STOP };
	}
	instruction.size = decoded->size;
	find_effects(decoded, &instruction);
	return instruction;
}
#endif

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
		    1 + operand_size((struct reader){ at, size, 1 }) == size)
			return true;
	}
	return false;
}

// A call is e8, or ff 15 through a slot. A jump is e9, or ff 25 through a slot,
// or 0f 80 to 0f 8f with a condition. A distance of four bytes follows each. A
// short jump is eb and a distance of one byte.
static struct transfer transfer(struct bytes code, uint64_t address)
{
	struct reader r = reader_of(code);
	uint8_t first, second;
	uint32_t distance;
	if (!reader_u8(&r, &first) || !reader_u8(&r, &second))
		return (struct transfer){ 0 };
	if (first == 0xeb)
		return (struct transfer){
			.size = 2, .target = address + 2 + (int8_t)second
		};
	bool is_through_slot =
		first == 0xff && (second == 0x15 || second == 0x25);
	if (first == 0xe8 || first == 0xe9)
		r.offset = 1;
	else if (!is_through_slot && (first != 0x0f || second >> 4 != 8))
		return (struct transfer){ 0 };
	if (!reader_u32(&r, &distance))
		return (struct transfer){ 0 };
	return (struct transfer){
		.size = r.offset,
		.is_call = first == 0xe8 || (is_through_slot && second == 0x15),
		.is_through_slot = is_through_slot,
		.target = address + r.offset + (int32_t)distance,
	};
}

// Each form ends with a number of four bytes, which is mostly a distance from
// the end of the instruction. Before it, a call has e8, a jump has e9, and a
// lea has 8d and a ModRM byte that names rip. A mov of an absolute address has
// b8 to bf, or else c7 and an operand.
static void find_references(const struct reference_search *search)
{
	const uint8_t *code = search->code.data;
	for (size_t at = 1; at + 4 < search->code.size; at++) {
		uint8_t byte = code[at];
		bool is_relative = (byte & 0xfe) == 0xe8 ||
				   ((byte & 0xc7) == 5 && code[at - 1] == 0x8d);
		if (!is_relative && !search->has_fixed_address)
			continue;
		struct reader r = { code, search->code.size, at };
		size_t size = 1;
		if (byte == 0xc7)
			size += operand_size(
				(struct reader){ code, r.size, at + 1 });
		else if (!is_relative && (byte & 0xf8) != 0xb8)
			continue;
		uint32_t number;
		if (!reader_take(&r, size) || !reader_u32(&r, &number))
			continue;
		uint64_t base = is_relative ? search->address + r.offset : 0;
		add_reference(search, base + (int32_t)number,
			      byte == 0xe9 ? search->address + at : 0);
	}
}

const struct machine_ops x86_64_machine_ops = {
#ifdef HAVE_CAPSTONE
	.decode = decode,
#endif
	.ends_with_call = ends_with_call,
	.transfer = transfer,
	.find_references = find_references,
	.system_call = { (const uint8_t *)"\x0f\x05", 2 },
};
