// Disassembly and PLT entries of x86-64.
#include "analyzer/object/arch_ops.h"

#ifdef HAVE_CAPSTONE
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
	ret->is_call = cs_insn_group(handle, decoded, CS_GRP_CALL);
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
#endif

// Moves past `bytes` if they come next.
static bool take_bytes(struct reader *r, const char *bytes)
{
	struct reader ahead = *r;
	const uint8_t *next = reader_take(&ahead, strlen(bytes));
	if (!next || memcmp(next, bytes, strlen(bytes)) != 0)
		return false;
	*r = ahead;
	return true;
}

static bool has_bytes_at(const struct plt_section *section, size_t offset,
			 const char *bytes)
{
	struct reader r = reader_of(section->code);
	return reader_take(&r, offset) && take_bytes(&r, bytes);
}

#define LOAD_R11 "\x4c\x8b\x1d" // mov SLOT(%rip), %r11

// Finds an entry's bounds. A section seldom states the size of its entries, but
// most have 16 bytes. Those of 8 bytes are a jump and two bytes of padding.
// Lazy retpolines have 32, after a header of 48 that starts with a push and
// then loads r11.
static void find_bounds(const struct plt_section *section, size_t offset,
			struct plt_entry *entry)
{
	size_t header_size = 0, size = 16;
	if (section->entry_size == 8 ||
	    (has_bytes_at(section, 0, "\xff\x25") &&
	     (has_bytes_at(section, 6, "\x66\x90") ||
	      has_bytes_at(section, 6, "\xcc\xcc")))) {
		size = 8;
	} else if (has_bytes_at(section, 0, "\xff\x35") &&
		   has_bytes_at(section, 6, LOAD_R11)) {
		header_size = 48;
		size = offset < header_size ? header_size : 32;
	}
	entry->start = section->elf_addr;
	if (offset >= header_size)
		entry->start += offset - (offset - header_size) % size;
	entry->end = entry->start + size;
}

// An entry has a "jmp *SLOT(%rip)", or in a retpoline it loads the slot into
// r11. Before that may come an endbr64, a mov of the entry's number to r11d,
// and a bnd prefix.
static uint64_t plt_slot(const struct plt_section *section, size_t offset,
			 struct plt_entry *entry)
{
	find_bounds(section, offset, entry);
	struct reader r = reader_of(section->code);
	reader_take(&r, entry->start - section->elf_addr);
	take_bytes(&r, "\xf3\x0f\x1e\xfa");
	if (take_bytes(&r, "\x41\xbb"))
		reader_take(&r, 4);
	take_bytes(&r, "\xf2");
	uint32_t displacement;
	if ((!take_bytes(&r, "\xff\x25") && !take_bytes(&r, LOAD_R11)) ||
	    !reader_u32(&r, &displacement))
		return 0;
	return section->elf_addr + r.offset + (int32_t)displacement;
}

const struct object_ops x86_64_object_ops = {
#ifdef HAVE_CAPSTONE
	.capstone_arch = CS_ARCH_X86,
	.capstone_mode = CS_MODE_64,
	.capstone_syntax = CS_OPT_SYNTAX_ATT,
	.slow_mnemonics = slow_mnemonics,
	.describe = describe,
#endif
	.plt_slot = plt_slot,
	// libdw's default rules list rax as preserved, where they mean rbx.
	.preserved_despite_libdw = 1 << X86_64_RBX,
};
