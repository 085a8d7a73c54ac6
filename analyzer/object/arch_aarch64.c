// Disassembly and PLT entries of AArch64.
#include "analyzer/object/arch_ops.h"

#ifdef HAVE_CAPSTONE
static const struct slow_mnemonics slow_mnemonics[] = {
	{ "?div", "division" },
	{ "fsqrt", "square root" },
	{ "@(ld?(a)x[rp]|st?(l)x[rp]|cas|swp|ldadd)*", "atomic operation" },
	{ "@(dmb|dsb|isb)", "memory barrier" },
	{ "svc", "system call" },
	{ "@(ld|st)*", "memory access" },
	{ 0 },
};

static void describe(csh handle, const cs_insn *decoded,
		     struct machine_instruction *ret)
{
	(void)handle;
	ret->is_call = mnemonic_matches("@(bl|blr*)", ret->mnemonic);
	ret->falls_through =
		!mnemonic_matches("@(b|bl|br*|blr*|ret*)", ret->mnemonic);
	const cs_arm64 *detail = &decoded->detail->arm64;
	if (detail->op_count &&
	    mnemonic_matches("@(b|bl|b.*|[ct]b?(n)z)", ret->mnemonic))
		ret->target = detail->operands[detail->op_count - 1].imm;
}
#endif

static uint32_t instruction_at(const struct plt_section *section, size_t offset)
{
	struct reader r = reader_of(section->code);
	uint32_t word;
	return reader_take(&r, offset) && reader_u32(&r, &word) ? word : 0;
}

// An entry has "adrp x16, PAGE; ldr x17, [x16, OFFSET]", and its slot is at
// PAGE + OFFSET. A "bti c" may come first, and the header also saves x16 and
// x30. Entries differ in length, so this searches backwards for that pair of
// instructions. An entry ends with "br x17".
static uint64_t plt_slot(const struct plt_section *section, size_t offset,
			 struct plt_entry *entry)
{
	const uint32_t bti_c = 0xd503245f, save = 0xa9bf7bf0,
		       br_x17 = 0xd61f0220;
	offset = ALIGN_DOWN(offset, 4);
	if (instruction_at(section, offset) == bti_c)
		offset += 4;
	if (instruction_at(section, offset) == save)
		offset += 4;
	for (int back = 0; back < 6; back++, offset -= 4) {
		uint32_t adrp = instruction_at(section, offset);
		uint32_t load = instruction_at(section, offset + 4);
		if ((adrp & 0x9f00001f) != 0x90000010 ||
		    (load & 0xffc003ff) != 0xf9400211)
			continue;
		uint64_t address = section->elf_addr + offset;
		size_t start = offset;
		if (instruction_at(section, start - 4) == save)
			start -= 4;
		if (instruction_at(section, start - 4) == bti_c)
			start -= 4;
		entry->start = section->elf_addr + start;
		// The entry may authenticate x17 before it branches.
		bool is_long = instruction_at(section, offset + 16) == br_x17;
		entry->end = address + (is_long ? 20 : 16);
		// adrp holds a signed count of 4 KB pages, 21 bits in two
		// fields. The shifts extend its sign and turn it into bytes.
		uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
		int64_t distance = (int64_t)((uint64_t)pages << 43) >> 31;
		return ALIGN_DOWN(address, 4096) + distance +
		       (uint64_t)(load >> 10 & 0xfff) * 8;
	}
	return 0;
}

static const struct stub_affixes veneer_names[] = {
	{ "__", "_bti_veneer" }, // GNU ld
	{ "__", "_veneer" },
	{ "__AArch64ADRPThunk_", "" }, // lld
	{ "__AArch64AbsLongThunk_", "" },
	{ "__AArch64AbsXOLongThunk_", "" },
	{ "__AArch64BTIThunk_", "" },
	{ "", "$thunk" }, // mold
	{ 0 },
};

const struct object_ops aarch64_object_ops = {
#ifdef HAVE_CAPSTONE
	.capstone_arch = CS_ARCH_ARM64,
	.capstone_mode = CS_MODE_ARM,
	.slow_mnemonics = slow_mnemonics,
	.describe = describe,
#endif
	.plt_slot = plt_slot,
	.veneer_names = veneer_names,
};
