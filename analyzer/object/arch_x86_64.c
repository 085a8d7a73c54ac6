// Disassembly and PLT entries of x86-64.
#include "analyzer/object/arch_ops.h"

static const struct slow_mnemonics slow_mnemonics[] = {
	{ "*div*", "division" },
	{ "*sqrt*", "square root" },
	{ "@(lock *|xchg*)", "atomic operation" },
	{ "?fence", "memory barrier" },
	{ "syscall", "system call" },
	{ "rep*", "string operation" },
	{ "@(pause|cpuid|rdtsc*|rdrand*|rdseed*)", "slow instruction" },
	{ "*gather*", "memory access" },
	{ 0 },
};

static void describe(csh handle, const cs_insn *decoded,
		     struct machine_instruction *ret)
{
	bool branches = cs_insn_group(handle, decoded, CS_GRP_JUMP) ||
			cs_insn_group(handle, decoded, CS_GRP_CALL);
	ret->repeats = mnemonic_matches("rep* !(ret*)", ret->mnemonic);
	ret->falls_through = !mnemonic_matches(
		"?(* )@(jmp|ret|call|ud2|hlt|int3)*", ret->mnemonic);
	const cs_x86 *detail = &decoded->detail->x86;
	for (unsigned i = 0; i < detail->op_count; i++) {
		const cs_x86_op *operand = &detail->operands[i];
		if (operand->type == X86_OP_IMM && branches)
			ret->target = operand->imm;
		if (operand->type != X86_OP_MEM ||
		    mnemonic_matches("@(lea|nop)*", ret->mnemonic))
			continue;
		ret->slowness = ret->slowness ?: "memory access";
		if (operand->mem.base == X86_REG_RIP)
			ret->slot_addr = decoded->address + decoded->size +
					 operand->mem.disp;
	}
}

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

// Capstone does not know some vector instructions, all of which have a VEX (c4,
// c5) or EVEX (62) prefix. Their length is worked out here, so that decoding
// resumes exactly at the next instruction. Any other bad byte is skipped alone.
static size_t undecoded_size(struct bytes bytes)
{
	struct reader r = reader_of(bytes);
	uint8_t first = bytes.data[0], opcode;
	size_t prefix_size = first == 0x62 ? 4 : first == 0xc4 ? 3 : 2;
	if ((first != 0x62 && first != 0xc4 && first != 0xc5) ||
	    !reader_take(&r, prefix_size) || !reader_u8(&r, &opcode))
		return 1;
	unsigned map = first == 0xc5 ? 1 : bytes.data[1] & 7;
	bool has_constant =
		map == 3 ||
		(map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
			      (opcode >= 0xc4 && opcode <= 0xc6)));
	return r.offset + operand_size(r) + has_constant;
}

// Entries are 8 or 16 bytes long. Each holds a "jmp *SLOT(%rip)", which is ff
// 25 and a displacement, perhaps after an endbr64 or a prefix.
static uint64_t plt_slot(const struct plt_section *section, size_t offset,
			 struct plt_entry *entry)
{
	// A static program does not state the size of its entries. Short ones
	// are recognised by the two-byte nop, 66 90, that fills them up.
	bool is_short =
		section->entry_size == 8 ||
		(section->code.size >= 8 && section->code.data[6] == 0x66 &&
		 section->code.data[7] == 0x90);
	size_t size = is_short ? 8 : 16;
	offset = ALIGN_DOWN(offset, size);
	entry->start = section->elf_addr + offset;
	entry->end = entry->start + size;

	struct reader r = { section->code.data + offset,
			    MIN(size, section->code.size - offset), 0 };
	const uint8_t *jump = memmem(r.data, r.size, "\xff\x25", 2);
	uint32_t displacement;
	if (!jump || !reader_take(&r, jump + 2 - r.data) ||
	    !reader_u32(&r, &displacement))
		return 0;
	return entry->start + r.offset + (int32_t)displacement;
}

const struct object_ops x86_64_object_ops = {
	.capstone_arch = CS_ARCH_X86,
	.capstone_mode = CS_MODE_64,
	.capstone_syntax = CS_OPT_SYNTAX_ATT,
	.slow_mnemonics = slow_mnemonics,
	.describe = describe,
	.undecoded_size = undecoded_size,
	.plt_slot = plt_slot,
	// libdw's default rules list rax as preserved, where they mean rbx.
	.preserved_despite_libdw = 1 << X86_64_RBX,
};
