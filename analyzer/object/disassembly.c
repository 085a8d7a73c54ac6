#include "analyzer/object/disassembly.h"

#include <capstone.h>
#include <fnmatch.h>

#include "analyzer/object/code.h"

struct pattern {
	const char *mnemonics; // For fnmatch().
	const char *slowness;
};

static const struct pattern x86_64_patterns[] = {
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

static const struct pattern aarch64_patterns[] = {
	{ "?div", "division" },
	{ "fsqrt", "square root" },
	{ "@(ld?(a)x[rp]|st?(l)x[rp]|cas|swp|ldadd)*", "atomic operation" },
	{ "@(dmb|dsb|isb)", "memory barrier" },
	{ "svc", "system call" },
	{ "@(ld|st)*", "memory access" },
	{ 0 },
};

static bool matches(const char *pattern, const char *mnemonic)
{
	return fnmatch(pattern, mnemonic, FNM_EXTMATCH) == 0;
}

static const char *slowness_by_name(const struct pattern *patterns,
				    const char *mnemonic)
{
	while (patterns->mnemonics && !matches(patterns->mnemonics, mnemonic))
		patterns++;
	return patterns->slowness;
}

static void describe_x86_64(const cs_insn *decoded, bool branches,
			    struct machine_instruction *ret)
{
	ret->slowness = slowness_by_name(x86_64_patterns, ret->mnemonic);
	ret->repeats = matches("rep* !(ret*)", ret->mnemonic);
	ret->falls_through =
		!matches("?(* )@(jmp|ret|call|ud2|hlt|int3)*", ret->mnemonic);
	const cs_x86 *detail = &decoded->detail->x86;
	for (unsigned i = 0; i < detail->op_count; i++) {
		const cs_x86_op *operand = &detail->operands[i];
		if (operand->type == X86_OP_IMM && branches)
			ret->target = operand->imm;
		if (operand->type != X86_OP_MEM ||
		    matches("@(lea|nop)*", ret->mnemonic))
			continue;
		ret->slowness = ret->slowness ?: "memory access";
		if (operand->mem.base == X86_REG_RIP)
			ret->slot_addr = decoded->address + decoded->size +
					 operand->mem.disp;
	}
}

static void describe_aarch64(const cs_insn *decoded,
			     struct machine_instruction *ret)
{
	ret->slowness = slowness_by_name(aarch64_patterns, ret->mnemonic);
	ret->falls_through = !matches("@(b|bl|br*|blr*|ret*)", ret->mnemonic);
	const cs_arm64 *detail = &decoded->detail->arm64;
	if (detail->op_count &&
	    matches("@(b|bl|b.*|[ct]b?(n)z)", ret->mnemonic))
		ret->target = detail->operands[detail->op_count - 1].imm;
}

static void add_decoded(struct disassembly *code, csh handle,
			const cs_insn *decoded)
{
	struct machine_instruction instruction = {
		.elf_addr = decoded->address,
		.mnemonic = xstrdup(decoded->mnemonic),
		.operands = xstrdup(decoded->op_str),
	};
	if (object_arch(code->object) == ARCH_X86_64)
		describe_x86_64(
			decoded,
			cs_insn_group(handle, decoded, CS_GRP_JUMP) ||
				cs_insn_group(handle, decoded, CS_GRP_CALL),
			&instruction);
	else
		describe_aarch64(decoded, &instruction);
	vector_push(&code->instructions, instruction);
}

// The size of the ModRM byte and what it calls for.
static size_t x86_64_operand_size(struct reader r)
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

// Capstone lacks some vector instructions, all with a VEX or EVEX prefix.
// Skipping exactly one keeps what follows it from being misread.
static size_t x86_64_undecoded_size(struct bytes bytes)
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
	return r.offset + x86_64_operand_size(r) + has_constant;
}

static size_t add_undecoded(struct disassembly *code, struct bytes bytes,
			    uint64_t elf_addr)
{
	size_t size = object_arch(code->object) == ARCH_X86_64
			      ? x86_64_undecoded_size(bytes)
			      : 4;
	size = MIN(size, bytes.size);
	char *operands = xcalloc(size, sizeof("0x00,"));
	for (size_t i = 0, length = 0; i < size; i++)
		length += snprintf(operands + length, sizeof("0x00,"),
				   i ? ",0x%02x" : "0x%02x", bytes.data[i]);
	vector_push(&code->instructions, { .elf_addr = elf_addr,
					   .mnemonic = xstrdup(".byte"),
					   .operands = operands,
					   .falls_through = true });
	return size;
}

static struct error *decode_all(struct disassembly *code, struct bytes bytes)
{
	bool is_x86_64 = object_arch(code->object) == ARCH_X86_64;
	csh handle;
	cs_err status = cs_open(is_x86_64 ? CS_ARCH_X86 : CS_ARCH_ARM64,
				is_x86_64 ? CS_MODE_64 : CS_MODE_ARM, &handle);
	if (status != CS_ERR_OK)
		return error_new("Capstone: %s", cs_strerror(status));
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (is_x86_64)
		cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);

	cs_insn *decoded = cs_malloc(handle);
	for (uint64_t elf_addr = code->start; bytes.size;) {
		if (cs_disasm_iter(handle, &bytes.data, &bytes.size, &elf_addr,
				   decoded)) {
			add_decoded(code, handle, decoded);
			continue;
		}
		size_t size = add_undecoded(code, bytes, elf_addr);
		bytes = (struct bytes){ bytes.data + size, bytes.size - size };
		elf_addr += size;
	}
	cs_free(decoded, 1);
	cs_close(&handle);
	return NULL;
}

struct error *disassembly_init(struct disassembly *code, struct object *object,
			       uint64_t elf_addr)
{
	*code = (struct disassembly){ .object = object };
	if (!object_code(object, elf_addr).size)
		return error_new(
			"%s", object_problem(object)
				      ?: "its machine code was not recorded");
	if (!object_piece(object, elf_addr, &code->start, &code->end))
		return error_new("%s does not say where this code begins; -pcs "
				 "lists its addresses",
				 object_name(object));
	struct bytes bytes = object_code(object, code->start);
	bytes.size = MIN(bytes.size, code->end - code->start);
	if (elf_addr - code->start >= bytes.size)
		return error_new("%s has a damaged symbol table",
				 object_name(object));
	return decode_all(code, bytes);
}

void disassembly_deinit(struct disassembly *code)
{
	vector_for_each(instruction, &code->instructions) {
		free(instruction->mnemonic);
		free(instruction->operands);
	}
	vector_deinit(&code->instructions);
}

size_t disassembly_find(const struct disassembly *code, uint64_t elf_addr)
{
	return PARTITION_POINT(i, 1, code->instructions.count,
			       code->instructions.items[i].elf_addr <=
				       elf_addr) -
	       1;
}

const struct machine_instruction *
disassembly_likely_cause(const struct disassembly *code, size_t index)
{
	const struct machine_instruction *hot =
		&code->instructions.items[index];
	if (hot->repeats)
		return hot;
	const struct machine_instruction *previous =
		index && hot[-1].falls_through ? hot - 1 : NULL;
	// Some processors take the interrupt before a slow instruction. Memory
	// accesses are too common, and mostly too quick, to count as such.
	if (hot->slowness && strcmp(hot->slowness, "memory access") != 0 &&
	    !(previous && previous->slowness))
		return hot;
	const struct machine_instruction *cause = previous;
	size_t ways_in = previous != NULL;
	vector_for_each(branch, &code->instructions) {
		if (branch->target != hot->elf_addr)
			continue;
		if (branch >=
		    hot) // A loop goes round more often than it starts.
			return branch;
		cause = branch;
		ways_in++;
	}
	if (previous && previous->slowness)
		return previous;
	return ways_in == 1 ? cause : NULL;
}
