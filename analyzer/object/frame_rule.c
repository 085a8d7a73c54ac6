#include "analyzer/object/frame_rule.h"

#include <dwarf.h>

#include "analyzer/object/code.h"
#include "analyzer/object/internal.h"
#include "common/base/index_map.h"

struct frame_table {
	enum arch arch;
	struct elf_file *binary, *debug_file;
	Dwarf_CFI *eh_frame, *debug_frame;
	bool debug_frame_sought;

	struct index_map compact_by_address, general_by_address;
	VECTOR(struct frame_rule) compact;
	VECTOR(struct register_rules *) general;
};

void frame_table_destroy(struct frame_table *table)
{
	if (!table)
		return;
	vector_for_each(rules, &table->general)
		free(*rules);
	vector_deinit(&table->general);
	vector_deinit(&table->compact);
	index_map_deinit(&table->compact_by_address);
	index_map_deinit(&table->general_by_address);
	dwarf_cfi_end(table->eh_frame);
	elf_file_close(table->binary);
	elf_file_close(table->debug_file);
	free(table);
}

static struct frame_table *table_of(struct object *object)
{
	if (!object->frames) {
		struct frame_table *table = XCNEW(struct frame_table);
		table->arch = object_arch(object);
		table->binary = object_clone_binary(object);
		if (table->binary)
			table->eh_frame = dwarf_getcfi_elf(table->binary->elf);
		object->frames = table;
	}
	return object->frames;
}

static Dwarf_CFI *debug_frame_in(struct elf_file *file)
{
	static const char *const sections[] = { "frame", NULL };
	if (!file || !elf_file_has_debug_section(file, "frame"))
		return NULL;
	return dwarf_getcfi(elf_file_begin_dwarf(file, sections));
}

// The caller frees the result.
static Dwarf_Frame *frame_at(struct object *object, uint64_t elf_addr)
{
	struct frame_table *table = object->frames;
	Dwarf_Frame *frame;
	if (dwarf_cfi_addrframe(table->eh_frame, elf_addr, &frame) == 0)
		return frame;

	if (!table->debug_frame_sought) {
		table->debug_frame_sought = true;
		table->debug_frame = debug_frame_in(table->binary);
		if (!table->debug_frame) {
			table->debug_file = object_clone_debug_file(object);
			table->debug_frame = debug_frame_in(table->debug_file);
		}
	}
	if (dwarf_cfi_addrframe(table->debug_frame, elf_addr, &frame) == 0)
		return frame;
	return NULL;
}

enum saving {
	SAVED_NOWHERE,
	SAVED_IN_PLACE,
	SAVED_NEAR_CFA, // In memory, at `offset` from it.
	SAVED_AS_CFA, // The value is the CFA.
	SAVED_OTHERWISE,
};

struct saved_register {
	enum saving how;
	int32_t offset;
	Dwarf_Op *ops;
	size_t count;
	Dwarf_Op storage[3];
};

static bool fits_offset(uint64_t number)
{
	return (int64_t)number == (int32_t)number;
}

static void find_saved(Dwarf_Frame *frame, unsigned number,
		       struct saved_register *ret)
{
	ret->offset = 0;
	if (dwarf_frame_register(frame, (int)number, ret->storage, &ret->ops,
				 &ret->count) != 0) {
		ret->how = SAVED_OTHERWISE; // And it will fail to evaluate.
		ret->count = 0;
		return;
	}
	const Dwarf_Op *ops = ret->ops;
	bool uses_cfa = ret->count == 2 && ops[0].atom == DW_OP_call_frame_cfa;
	if (!ret->count) {
		ret->how = ops ? SAVED_NOWHERE : SAVED_IN_PLACE;
	} else if (uses_cfa && ops[1].atom == DW_OP_stack_value) {
		ret->how = SAVED_AS_CFA;
	} else if (uses_cfa && ops[1].atom == DW_OP_plus_uconst &&
		   ops[1].number && fits_offset(ops[1].number)) {
		ret->how = SAVED_NEAR_CFA;
		ret->offset = (int32_t)ops[1].number;
	} else {
		ret->how = SAVED_OTHERWISE;
	}
}

static struct frame_rule compact_rule(enum arch arch, Dwarf_Frame *frame,
				      uint64_t elf_addr)
{
	struct frame_rule rule = { .kind = RULE_GENERAL };
	Dwarf_Addr end = 0;
	int return_register =
		dwarf_frame_info(frame, NULL, &end, &rule.is_signal_frame);
	rule.ends_row = end == elf_addr + 1;

	struct saved_register pc, fp, sp;
	find_saved(frame, return_register, &pc);
	if (pc.how == SAVED_NOWHERE) {
		rule.kind = RULE_OUTERMOST;
		return rule;
	}
	find_saved(frame, arch_fp(arch), &fp);
	find_saved(frame, arch_sp(arch), &sp);
	bool in_link_register = arch == ARCH_AARCH64 &&
				return_register == AARCH64_LR &&
				pc.how == SAVED_IN_PLACE;
	Dwarf_Op *cfa;
	size_t count;
	if (rule.is_signal_frame || dwarf_frame_cfa(frame, &cfa, &count) != 0 ||
	    count != 1 || cfa->atom != DW_OP_bregx ||
	    !fits_offset(cfa->number2) ||
	    (pc.how != SAVED_NEAR_CFA && !in_link_register) ||
	    (fp.how != SAVED_NEAR_CFA && fp.how != SAVED_IN_PLACE) ||
	    sp.how == SAVED_NEAR_CFA || sp.how == SAVED_OTHERWISE)
		return rule;

	if (cfa->number == arch_sp(arch))
		rule.kind = RULE_FROM_SP;
	else if (cfa->number == arch_fp(arch))
		rule.kind = RULE_FROM_FP;
	rule.cfa_offset = (int32_t)cfa->number2;
	rule.return_offset = pc.offset;
	rule.fp_offset = fp.offset;
	return rule;
}

struct frame_rule object_frame_rule(struct object *object, uint64_t elf_addr)
{
	LOCK_SCOPE(&object->frames_lock);
	struct frame_table *table = table_of(object);
	uint32_t index = index_map_intern(&table->compact_by_address, elf_addr,
					  table->compact.count);
	if (index == table->compact.count) {
		AUTO_FREE Dwarf_Frame *frame = frame_at(object, elf_addr);
		struct frame_rule rule = { .kind = RULE_NONE };
		if (frame)
			rule = compact_rule(table->arch, frame, elf_addr);
		vector_push(&table->compact, rule);
	}
	return table->compact.items[index];
}

// Copies the operations to `*room`, and moves past them.
static struct dwarf_expression
keep_expression(Dwarf_Op **room, const Dwarf_Op *ops, size_t count)
{
	struct dwarf_expression kept = { *room, count };
	for (size_t i = 0; i < count; i++)
		*(*room)++ = ops[i];
	return kept;
}

static struct register_rule keep_rule(Dwarf_Op **room, unsigned number,
				      const struct saved_register *saved)
{
	unsigned last = saved->count ? saved->ops[saved->count - 1].atom : 0;
	return (struct register_rule){
		.number = number,
		.is_value = last == DW_OP_stack_value || last == DW_OP_regx,
		.expression = keep_expression(room, saved->ops, saved->count),
	};
}

// One allocation holds the rules and, behind them, their operations.
static struct register_rules *general_rules(enum arch arch, Dwarf_Frame *frame)
{
	Dwarf_Op *cfa;
	size_t cfa_count;
	if (dwarf_frame_cfa(frame, &cfa, &cfa_count) != 0)
		return NULL;

	struct saved_register saved[MAX_REGISTERS];
	size_t rule_count = 0, op_count = cfa_count;
	for (unsigned number = 0; number <= arch_pc(arch); number++) {
		find_saved(frame, number, &saved[number]);
		rule_count += saved[number].how > SAVED_IN_PLACE;
		op_count += saved[number].count;
	}
	struct register_rules *rules = xcalloc(
		1, sizeof(*rules) + rule_count * sizeof(rules->saved[0]) +
			   op_count * sizeof(Dwarf_Op));
	Dwarf_Op *room = (Dwarf_Op *)&rules->saved[rule_count];
	rules->cfa = keep_expression(&room, cfa, cfa_count);
	rules->return_register =
		dwarf_frame_info(frame, NULL, NULL, &rules->is_signal_frame);

	// libdw's defaults for x86-64 mistake rax for rbx.
	if (arch == ARCH_X86_64 && saved[X86_64_RBX].how == SAVED_NOWHERE)
		saved[X86_64_RBX].how = SAVED_IN_PLACE;
	for (unsigned number = 0; number <= arch_pc(arch); number++) {
		if (saved[number].how == SAVED_IN_PLACE)
			rules->unchanged |= 1ULL << number;
		else if (saved[number].how != SAVED_NOWHERE)
			rules->saved[rules->count++] =
				keep_rule(&room, number, &saved[number]);
	}
	return rules;
}

const struct register_rules *object_register_rules(struct object *object,
						   uint64_t elf_addr)
{
	LOCK_SCOPE(&object->frames_lock);
	struct frame_table *table = table_of(object);
	uint32_t index = index_map_intern(&table->general_by_address, elf_addr,
					  table->general.count);
	if (index == table->general.count) {
		AUTO_FREE Dwarf_Frame *frame = frame_at(object, elf_addr);
		vector_push(&table->general,
			    frame ? general_rules(table->arch, frame) : NULL);
	}
	return table->general.items[index];
}
