#include "analyzer/unwind/instruction.h"

#include <capstone.h>
#include <pthread.h>

#include "common/base/alloc.h"

struct instruction_decoder {
	csh x86_64;
	cs_insn *decoded; // NULL until the first use.
};

struct instruction_decoder *instruction_decoder_create(void)
{
	return XCNEW(struct instruction_decoder);
}

void instruction_decoder_destroy(struct instruction_decoder *decoder)
{
	if (decoder->decoded) {
		cs_free(decoder->decoded, 1);
		cs_close(&decoder->x86_64);
	}
	free(decoder);
}

static bool is_register(const cs_x86_op *operand, x86_reg name)
{
	return operand->type == X86_OP_REG && operand->reg == name;
}

static bool is_offset_from(const cs_x86_op *operand, x86_reg base)
{
	return operand->type == X86_OP_MEM && operand->mem.base == base &&
	       operand->mem.index == X86_REG_INVALID;
}

static void x86_64_write_sp(unsigned id, const cs_x86_op *source,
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

static void x86_64_move(const cs_insn *decoded, struct instruction *ret)
{
	const cs_x86_op *to = &decoded->detail->x86.operands[0], *from = to + 1;
	if (is_register(to, X86_REG_RSP)) {
		x86_64_write_sp(decoded->id, from, ret);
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

static void x86_64_effects(csh handle, const cs_insn *decoded,
			   struct instruction *ret)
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
	if (cs_insn_group(handle, decoded, CS_GRP_JUMP)) {
		ret->flow = first->type != X86_OP_IMM	 ? FLOW_INDIRECT_JUMP
			    : decoded->id == X86_INS_JMP ? FLOW_JUMP
							 : FLOW_BRANCH;
		ret->target = first->imm;
	} else if (detail->op_count == 2) {
		x86_64_move(decoded, ret);
	}
}

static struct instruction x86_64_decode(struct instruction_decoder *decoder,
					struct bytes code, uint64_t address)
{
	// Capstone 4 fills global tables on first use, without a lock.
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&lock);
	if (!decoder->decoded &&
	    cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->x86_64) == CS_ERR_OK) {
		cs_option(decoder->x86_64, CS_OPT_DETAIL, CS_OPT_ON);
		decoder->decoded = cs_malloc(decoder->x86_64);
	}
	bool ok = decoder->decoded &&
		  cs_disasm_iter(decoder->x86_64, &code.data, &code.size,
				 &address, decoder->decoded);
	pthread_mutex_unlock(&lock);
	if (!ok)
		return (struct instruction){ .flow = FLOW_STOP };

	struct instruction instruction = { .size = decoder->decoded->size };
	x86_64_effects(decoder->x86_64, decoder->decoded, &instruction);
	return instruction;
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
	return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static bool aarch64_is_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000 || // bl
	       (word & 0xfefff000) == 0xd63f0000; // blr, with or without a key
}

static enum flow aarch64_flow(uint32_t word, int64_t *distance_ret)
{
	if (aarch64_is_call(word))
		return FLOW_CALL;
	if ((word & 0xfffff000) == 0xd65f0000) // ret, with or without a key
		return FLOW_RETURN;
	if ((word & 0xfefff000) == 0xd61f0000) // br, with or without a key
		return FLOW_INDIRECT_JUMP;
	if (word == 0xd503201f) // nop
		return FLOW_PADDING;
	if (word >> 16 == 0 || (word & 0xffe0001f) == 0xd4200000) // udf, brk
		return FLOW_STOP;
	if ((word & 0xfc000000) == 0x14000000) { // b
		*distance_ret = signed_field(word, 0, 26) * 4;
		return FLOW_JUMP;
	}
	if ((word & 0xff000000) == 0x54000000 || // b.cond
	    (word & 0x7e000000) == 0x34000000) // cbz, cbnz
		*distance_ret = signed_field(word, 5, 19) * 4;
	else if ((word & 0x7e000000) == 0x36000000) // tbz, tbnz
		*distance_ret = signed_field(word, 5, 14) * 4;
	else
		return FLOW_NEXT;
	return FLOW_BRANCH;
}

static void aarch64_note_slot(struct instruction *ret, unsigned number,
			      bool is_load, int64_t offset)
{
	struct slot_use use = { is_load ? SLOT_LOAD : SLOT_STORE, offset };
	if (number == AARCH64_FP)
		ret->fp_slot = use;
	else if (number == AARCH64_LR)
		ret->link_slot = use;
}

// Loads and stores of 64-bit registers, relative to the stack pointer.
static void aarch64_transfer(uint32_t word, struct instruction *ret)
{
	enum {
		AFTER = 1,
		BEFORE = 3
	};
	bool is_pair = (word & 0xfe000000) == 0xa8000000 || // stp, ldp
		       (word & 0xfe000000) == 0x6c000000; // of d registers
	int64_t offset;
	unsigned indexing = 0;
	if (is_pair) {
		offset = signed_field(word, 15, 7) * 8;
		indexing = word >> 23 & 3;
	} else if ((word & 0xffa00400) == 0xf8000400) { // str, ldr, indexed
		offset = signed_field(word, 12, 9);
		indexing = word >> 10 & 3;
	} else if ((word & 0xff800000) == 0xf9000000) { // str, ldr
		offset = (int64_t)(word >> 10 & 0xfff) * 8;
	} else {
		return;
	}
	if (indexing == BEFORE)
		ret->sp_change_before = offset;
	if (indexing == AFTER)
		ret->sp_change_after = offset;
	if (indexing == BEFORE || indexing == AFTER)
		offset = 0;
	if (word >> 26 & 1) // Floating-point registers.
		return;
	bool is_load = word >> 22 & 1;
	aarch64_note_slot(ret, word & 31, is_load, offset);
	if (is_pair)
		aarch64_note_slot(ret, word >> 10 & 31, is_load, offset + 8);
}

static struct instruction aarch64_decode(struct bytes code, uint64_t address)
{
	struct reader r = reader_of(code);
	uint32_t word = 0;
	reader_u32(&r, &word);
	int64_t distance = 0;
	struct instruction ret = { .size = 4 };
	ret.flow = aarch64_flow(word, &distance);
	ret.target = address + distance;

	unsigned to = word & 31, from = word >> 5 & 31;
	if ((word & 0xbf800000) == 0x91000000) { // add, sub of a constant
		int64_t amount = (int64_t)(word >> 10 & 0xfff)
				 << (word >> 22 & 1 ? 12 : 0);
		amount = word >> 30 & 1 ? -amount : amount;
		if (to == AARCH64_SP) {
			ret.sets_sp_from_fp = from == AARCH64_FP;
			ret.loses_sp = from != AARCH64_FP && from != AARCH64_SP;
			ret.sp_change_before = amount;
		}
		ret.sets_fp_from_sp = to == AARCH64_FP && from == AARCH64_SP;
		ret.fp_distance = amount;
	} else if ((word & 0xbfe00000) == 0x8b200000 || // of a register
		   (word & 0xff800000) == 0x92000000) { // and
		ret.loses_sp = to == AARCH64_SP;
	} else if (from == AARCH64_SP) {
		aarch64_transfer(word, &ret);
	}
	return ret;
}

struct instruction instruction_decode(struct instruction_decoder *decoder,
				      enum arch arch, struct bytes code,
				      uint64_t address)
{
	return arch == ARCH_X86_64 ? x86_64_decode(decoder, code, address)
				   : aarch64_decode(code, address);
}

// The size of "call *OPERAND" from its opcode on, given the bytes after that.
static size_t x86_64_indirect_call_size(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	if (mode == 3)
		return 2;
	bool has_sib = base == 4;
	bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;
	return 2 + has_sib + (mode == 2 || is_absolute ? 4 : mode);
}

bool instruction_ends_with_call(enum arch arch, struct bytes code)
{
	const uint8_t *end = code.data + code.size;
	if (arch == ARCH_AARCH64) {
		struct reader r = reader_of(code);
		uint32_t word;
		return reader_take(&r, code.size - 4) &&
		       reader_u32(&r, &word) && aarch64_is_call(word);
	}
	for (size_t size = 2; size <= MIN(code.size, 7); size++) {
		const uint8_t *at = end - size;
		if (size == 5 && at[0] == 0xe8)
			return true;
		if (at[0] == 0xff && (at[1] >> 3 & 7) == 2 &&
		    x86_64_indirect_call_size(at[1], size > 2 ? at[2] : 0) ==
			    size)
			return true;
	}
	return false;
}
