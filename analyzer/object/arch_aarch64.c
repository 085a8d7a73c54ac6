// Disassembly and PLT entries of AArch64.
#include "analyzer/object/arch_ops.h"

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
	ret->falls_through =
		!mnemonic_matches("@(b|bl|br*|blr*|ret*)", ret->mnemonic);
	const cs_arm64 *detail = &decoded->detail->arm64;
	if (detail->op_count &&
	    mnemonic_matches("@(b|bl|b.*|[ct]b?(n)z)", ret->mnemonic))
		ret->target = detail->operands[detail->op_count - 1].imm;
}

static size_t undecoded_size(struct bytes code)
{
	(void)code;
	return 4;
}

static uint32_t instruction_at(const struct plt_section *section, size_t offset)
{
	struct reader r = reader_of(section->code);
	uint32_t word;
	return reader_take(&r, offset) && reader_u32(&r, &word) ? word : 0;
}

// An entry starts "adrp x16, PAGE; ldr x17, [x16, OFFSET]", perhaps after a
// "bti c", and its slot is at PAGE + OFFSET. Entries differ in length, so this
// searches backwards for that pair of instructions.
static uint64_t plt_slot(const struct plt_section *section, size_t offset,
			 struct plt_entry *entry)
{
	const uint32_t bti_c = 0xd503245f;
	offset = ALIGN_DOWN(offset, 4);
	if (instruction_at(section, offset) == bti_c)
		offset += 4;
	for (int back = 0; back < 6; back++, offset -= 4) {
		uint32_t adrp = instruction_at(section, offset);
		uint32_t load = instruction_at(section, offset + 4);
		if ((adrp & 0x9f00001f) != 0x90000010 ||
		    (load & 0xffc003ff) != 0xf9400211)
			continue;
		uint64_t address = section->elf_addr + offset;
		bool has_bti = instruction_at(section, offset - 4) == bti_c;
		entry->start = address - (has_bti ? 4 : 0);
		entry->end = address + 16;
		// adrp holds a signed count of 4 KB pages, 21 bits in two
		// fields. The shifts extend its sign and turn it into bytes.
		uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
		int64_t distance = (int64_t)((uint64_t)pages << 43) >> 31;
		return ALIGN_DOWN(address, 4096) + distance +
		       (uint64_t)(load >> 10 & 0xfff) * 8;
	}
	return 0;
}

const struct object_ops aarch64_object_ops = {
	.capstone_arch = CS_ARCH_ARM64,
	.capstone_mode = CS_MODE_ARM,
	.slow_mnemonics = slow_mnemonics,
	.describe = describe,
	.undecoded_size = undecoded_size,
	.plt_slot = plt_slot,
};
