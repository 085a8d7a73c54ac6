// The unwinder's knowledge of AArch64. Every instruction is one 32-bit word,
// and the few that matter here are recognised by their bit patterns.
#include "analyzer/unwind/arch_ops.h"

// Extracts `width` bits, starting at bit `low`, as a signed number.
static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
	return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static bool is_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000 || // bl
	       (word & 0xfefff000) ==
		       0xd63f0000; // blr, and its authenticating forms
}

// Says where control goes next. For a direct jump or branch, also gives the
// distance to its target in bytes.
static enum flow flow_of(uint32_t word, int64_t *distance_ret)
{
	if (is_call(word))
		return FLOW_CALL;
	if ((word & 0xfffff000) ==
	    0xd65f0000) // ret, and its authenticating forms
		return FLOW_RETURN;
	if ((word & 0xfefff000) ==
	    0xd61f0000) // br, and its authenticating forms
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

static void note_slot(struct instruction *ret, unsigned number, bool is_load,
		      int64_t offset)
{
	struct slot_use use = { is_load ? SLOT_LOAD : SLOT_STORE, offset };
	if (number == AARCH64_FP)
		ret->fp_slot = use;
	else if (number == AARCH64_LR)
		ret->link_slot = use;
}

// Describes a load or store of 64-bit registers whose base is the stack
// pointer. A pre-indexed one moves the stack pointer before the access, and a
// post-indexed one after it.
static void note_transfer(uint32_t word, struct instruction *ret)
{
	enum {
		POST_INDEXED = 1,
		PRE_INDEXED = 3
	};
	bool is_pair =
		(word & 0xfe000000) == 0xa8000000 || // stp, ldp
		(word & 0xfe000000) == 0x6c000000; // the same for d registers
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
	if (indexing == PRE_INDEXED)
		ret->sp_change_before = offset;
	if (indexing == POST_INDEXED)
		ret->sp_change_after = offset;
	if (indexing == PRE_INDEXED || indexing == POST_INDEXED)
		offset = 0;
	// A floating-point register cannot be the frame pointer or the link
	// register.
	if (word >> 26 & 1)
		return;
	bool is_load = word >> 22 & 1;
	note_slot(ret, word & 31, is_load, offset);
	if (is_pair)
		note_slot(ret, word >> 10 & 31, is_load, offset + 8);
}

static struct instruction decode(struct instruction_decoder *decoder,
				 struct bytes code, uint64_t address)
{
	(void)decoder;
	struct reader r = reader_of(code);
	uint32_t word = 0;
	reader_u32(&r, &word);
	int64_t distance = 0;
	struct instruction ret = { .size = 4 };
	ret.flow = flow_of(word, &distance);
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
	} else if ((word & 0xbfe00000) ==
			   0x8b200000 || // add, sub of a register
		   (word & 0xff800000) == 0x92000000) { // and with a constant
		ret.loses_sp = to == AARCH64_SP;
	} else if (from == AARCH64_SP) {
		note_transfer(word, &ret);
	}
	return ret;
}

static bool ends_with_call(struct bytes code)
{
	struct reader r = reader_of(code);
	uint32_t word;
	return reader_take(&r, code.size - 4) && reader_u32(&r, &word) &&
	       is_call(word);
}

// The trampoline is "mov x8, #139; svc #0".
static bool is_signal_return(struct bytes code)
{
	return CODE_STARTS_WITH(code, "\x68\x11\x80\xd2\x01\0\0\xd4");
}

// The trampoline starts "mov x0, x19; cbnz x0, setcontext", perhaps after a
// "bti c" or a nop.
static bool is_context_end(struct bytes code)
{
	if (CODE_STARTS_WITH(code, "\x5f\x24\x03\xd5") ||
	    CODE_STARTS_WITH(code, "\x1f\x20\x03\xd5"))
		code = (struct bytes){ code.data + 4, code.size - 4 };
	return CODE_STARTS_WITH(code, "\xe0\x03\x13\xaa") && code.size >= 8 &&
	       code.data[7] == 0xb5;
}

const struct unwind_ops aarch64_unwind_ops = {
	.decode = decode,
	.ends_with_call = ends_with_call,
	.is_signal_return = is_signal_return,
	// The stack pointer is at a siginfo_t of 128 bytes. A ucontext_t
	// follows, which has the registers at offset 184.
	.signal_registers_offset = 128 + 184,
	.is_context_end = is_context_end,
	.frame_record = { .kind = RULE_FROM_FP,
			  .cfa_offset = 16,
			  .return_offset = -8,
			  .fp_offset = -16 },
	// GCC puts the local variables above the record.
	.frame_record_is_at_top = false,
};
