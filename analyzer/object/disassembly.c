#include "analyzer/object/disassembly.h"

#include <assert.h>
#include <fnmatch.h>

#include "analyzer/machine/instruction.h"
#include "analyzer/object/arch_ops.h"
#include "analyzer/object/code.h"

bool mnemonic_matches(const char *pattern, const char *mnemonic)
{
	return fnmatch(pattern, mnemonic, FNM_EXTMATCH) == 0;
}

#ifdef HAVE_CAPSTONE
static const char *slowness_by_name(const struct slow_mnemonics *row,
				    const char *mnemonic)
{
	while (row->pattern && !mnemonic_matches(row->pattern, mnemonic))
		row++;
	return row->slowness;
}

static void add_decoded(struct disassembly *code, csh handle,
			const cs_insn *decoded)
{
	const struct object_ops *ops = object_ops_of(object_arch(code->object));
	struct machine_instruction instruction = {
		.elf_addr = decoded->address,
		.mnemonic = xstrdup(decoded->mnemonic),
		.operands = xstrdup(decoded->op_str),
		.slowness = slowness_by_name(ops->slow_mnemonics,
					     decoded->mnemonic),
	};
	ops->describe(handle, decoded, &instruction);
	vector_push(&code->instructions, instruction);
}

// Lists an instruction that Capstone rejects as ".byte", and returns its size.
static size_t add_undecoded(struct disassembly *code, struct bytes bytes,
			    uint64_t elf_addr)
{
	struct instruction_decoder *decoder = instruction_decoder_create();
	size_t size = instruction_decode(decoder, object_arch(code->object),
					 bytes, elf_addr)
			      .size;
	instruction_decoder_destroy(decoder);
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
	const struct object_ops *ops = object_ops_of(object_arch(code->object));
	csh handle;
	cs_err status =
		cs_open(ops->capstone_arch, ops->capstone_mode, &handle);
	if (status != CS_ERR_OK)
		return error_new("Capstone: %s", cs_strerror(status));
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (ops->capstone_syntax)
		cs_option(handle, CS_OPT_SYNTAX, ops->capstone_syntax);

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
#else
static struct error *decode_all(UNUSED struct disassembly *code,
				UNUSED struct bytes bytes)
{
	return error_new("there is no disassembly, since erprof was built "
			 "without Capstone; -pcs lists the addresses");
}
#endif

struct error *disassembly_init(struct disassembly *code, struct object *object,
			       uint64_t elf_addr)
{
	*code = (struct disassembly){ .object = object };
	uint64_t start, end;
	if (object_is_reduced(object) &&
	    object_function_range(object, elf_addr, &start, &end) &&
	    object_code(object, start).size < end - start)
		return error_new(
			"%s is gone, and the archive has the code only "
			"of the functions in which samples landed; "
			"give the original's folder with -addpath",
			object_path(object));
	if (!object_code(object, elf_addr).size)
		return error_new(
			"%s", object_problem(object)
				      ?: "its machine code was not recorded");
	if (!object_function_range(object, elf_addr, &code->start, &code->end))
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

struct error *disassembly_init_range(struct disassembly *code,
				     struct object *object, uint64_t start,
				     uint64_t end)
{
	*code = (struct disassembly){ .object = object,
				      .start = start,
				      .end = end };
	struct bytes bytes = object_code(object, start);
	bytes.size = MIN(bytes.size, end - start);
#ifndef HAVE_CAPSTONE
	object_note_undecoded(object);
#endif
	return bytes.size ? decode_all(code, bytes) : NULL;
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
	assert(index < code->instructions.count);
	const struct machine_instruction *hot =
		&code->instructions.items[index];
	if (hot->repeats)
		return hot;
	const struct machine_instruction *previous =
		index && hot[-1].falls_through ? hot - 1 : NULL;
	// Some processors report the slow instruction itself and not the next
	// one. So a slow instruction gets the blame unless the one before it is
	// slow too. A memory access does not count here, since they are common
	// and mostly quick.
	if (hot->slowness && strcmp(hot->slowness, "memory access") != 0 &&
	    !(previous && previous->slowness))
		return hot;
	const struct machine_instruction *cause = previous;
	size_t ways_in = previous != NULL;
	vector_for_each(branch, &code->instructions) {
		if (branch->target != hot->elf_addr)
			continue;
		// A backward branch closes a loop, and a loop repeats more
		// often than it is entered.
		if (branch >= hot)
			return branch;
		cause = branch;
		ways_in++;
	}
	if (previous && previous->slowness)
		return previous;
	return ways_in == 1 ? cause : NULL;
}
