// The instructions of AArch64. Every one is a 32-bit word, and the few that
// matter here are recognised by their bit patterns.
#include "analyzer/machine/arch_ops.h"
#include "common/safe/macros.h"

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

// Says where control goes next. For a direct call, jump or branch, also gives
// the distance to its target in bytes.
static enum flow flow_of(uint32_t word, int64_t *distance_ret)
{
	if ((word & 0x7c000000) == 0x14000000) { // b, bl
		*distance_ret = signed_field(word, 0, 26) * 4;
		return is_call(word) ? FLOW_CALL : FLOW_JUMP;
	}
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
	if ((word & 0xff000000) == 0x54000000 || // b.cond
	    (word & 0x7e000000) == 0x34000000) // cbz, cbnz
		*distance_ret = signed_field(word, 5, 19) * 4;
	else if ((word & 0x7e000000) == 0x36000000) // tbz, tbnz
		*distance_ret = signed_field(word, 5, 14) * 4;
	else
		return FLOW_NEXT;
	return FLOW_BRANCH;
}

// In most fields, the stack pointer's number stands for the constant zero.
static unsigned unless_zero(unsigned number)
{
	return number == AARCH64_SP ? NO_REGISTER : number;
}

// Describes a load or store of 64-bit registers. A pre-indexed one adds the
// offset to its base before the access, and a post-indexed one after it.
static void note_transfer(uint32_t word, struct instruction *ret)
{
	enum {
		POST_INDEXED = 1,
		PRE_INDEXED = 3
	};
	bool is_pair = (word & 0x3a000000) == 0x28000000; // stp, ldp
	// Of a transfer of vector registers, only the change of base matters.
	bool is_vector = word >> 26 & 1;
	bool is_general = !is_vector && word >> 30 == (is_pair ? 2 : 3);
	int64_t offset;
	unsigned indexing = 0;
	if (is_pair) {
		unsigned scale = is_vector ? word >> 30 : word >> 31;
		offset = signed_field(word, 15, 7) * (4 << scale);
		indexing = word >> 23 & 3;
	} else if ((word & 0x3b200000) == 0x38000000) { // stur, ldur, indexed
		offset = signed_field(word, 12, 9);
		indexing = word >> 10 & 3;
		is_general &= !(word >> 23 & 1); // That would be a prefetch.
	} else if ((word & 0xff800000) == 0xf9000000) { // str, ldr
		offset = (int64_t)(word >> 10 & 0xfff) * 8;
	} else {
		return;
	}
	unsigned base = word >> 5 & 31;
	unsigned regs[2] = { word & 31, word >> 10 & 31 };
	enum effect_kind kind = word >> 22 & 1 ? EFFECT_LOAD : EFFECT_STORE;
	int64_t start = indexing == POST_INDEXED ? 0 : offset;
	for (unsigned i = 0; is_general && i <= is_pair; i++) {
		// A load into the base must come last.
		unsigned which = is_pair && regs[0] == base ? 1 - i : i;
		add_effect(ret, kind, unless_zero(regs[which]), base,
			   start + which * 8);
	}
	if (indexing == PRE_INDEXED || indexing == POST_INDEXED)
		add_effect(ret, EFFECT_SET, base, base, offset);
}

static bool is_add_or_sub_of_constant(uint32_t word)
{
	return (word & 0xbf800000) == 0x91000000;
}

static int64_t constant_added(uint32_t word)
{
	int64_t amount = (int64_t)(word >> 10 & 0xfff)
			 << (word >> 22 & 1 ? 12 : 0);
	return word >> 30 & 1 ? -amount : amount;
}

static void note_effects(uint32_t word, struct instruction *ret)
{
	unsigned to = word & 31, from = word >> 5 & 31;
	if (ret->flow == FLOW_CALL) {
		add_clobber(ret, AARCH64_LR);
	} else if (ret->flow == FLOW_RETURN ||
		   ret->flow == FLOW_INDIRECT_JUMP) {
		// retaa and retab have no field for the register.
		add_effect(ret, EFFECT_SET, AARCH64_PC,
			   from == AARCH64_SP ? AARCH64_LR : from, 0);
	} else if (is_add_or_sub_of_constant(word)) {
		add_effect(ret, EFFECT_SET, to, from, constant_added(word));
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0) { // mov of a register
		add_effect(ret, EFFECT_SET, unless_zero(to),
			   unless_zero(word >> 16 & 31), 0);
	} else if ((word & 0xbfe00000) == 0x8b200000 ||
		   (word & 0xff800000) == 0x92000000) {
		// These can write to SP: add and sub of an extended register,
		// and "and" with a constant.
		add_clobber(ret, to);
	} else if ((word & 0x1c000000) == 0x10000000 ||
		   (word & 0x1f000000) == 0x0a000000 ||
		   (word & 0x1f000000) == 0x0b000000) {
		// The rest of the arithmetic with constants, and the logic, add
		// and sub of registers.
		add_clobber(ret, unless_zero(to));
	} else {
		note_transfer(word, ret);
	}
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
	ret.target = distance || ret.flow != FLOW_CALL ? address + distance : 0;
	note_effects(word, &ret);
	return ret;
}

static bool ends_with_call(struct bytes code)
{
	struct reader r = reader_of(code);
	uint32_t word;
	return reader_take(&r, code.size - 4) && reader_u32(&r, &word) &&
	       is_call(word);
}

static struct transfer transfer(struct bytes code, uint64_t address)
{
	struct reader r = reader_of(code);
	uint32_t word;
	int64_t distance = 0;
	if (address % 4 || !reader_u32(&r, &word))
		return (struct transfer){ 0 };
	bool is_a_call = flow_of(word, &distance) == FLOW_CALL;
	return (struct transfer){ .size = distance ? 4 : 0,
				  .is_call = is_a_call,
				  .target = address + distance };
}

// Code takes an address with adr, or else with an adrp for the page and a later
// add for the rest.
static void find_references(const struct reference_search *search)
{
	uint64_t pages[32] = { 0 }; // What adrp last put into each register.
	uint32_t has_page = 0;
	struct reader r = reader_of(search->code);
	uint32_t word;
	for (uint64_t at = search->address; reader_u32(&r, &word); at += 4) {
		unsigned to = word & 31, from = word >> 5 & 31;
		int64_t count =
			signed_field(word, 5, 19) * 4 + (word >> 29 & 3);
		if ((word & 0x7c000000) == 0x14000000) { // b, bl
			add_reference(search,
				      at + signed_field(word, 0, 26) * 4,
				      is_call(word) ? 0 : at);
		} else if ((word & 0x9f000000) == 0x10000000) { // adr
			add_reference(search, at + count, 0);
		} else if ((word & 0x9f000000) == 0x90000000) { // adrp
			pages[to] = ALIGN_DOWN(at, 4096) + count * 4096;
			has_page |= 1U << to;
		} else if (is_add_or_sub_of_constant(word)) {
			if (has_page >> from & 1)
				add_reference(
					search,
					pages[from] + constant_added(word), 0);
			has_page &= ~(1U << to);
		}
	}
}

const struct machine_ops aarch64_machine_ops = {
	.decode = decode,
	.ends_with_call = ends_with_call,
	.transfer = transfer,
	.find_references = find_references,
	.system_call = { (const uint8_t *)"\x01\x00\x00\xd4", 4 }, // svc #0
};
