#include "analyzer/unwind/prologue.h"

#include "analyzer/object/code.h"
#include "analyzer/unwind/simulation.h"

// Returns the offset from the CFA of the slot in which the path has saved the
// register's value from the entry, or 0. `cfa` is relative to SP at the entry.
static int32_t saved_at(const struct arch_facts *facts, const struct path *path,
			unsigned number, int32_t cfa)
{
	for (size_t i = 0; number != NO_REGISTER && i < path->slot_count; i++) {
		const struct slot *slot = &path->slots[i];
		if (value_is(slot->value, number) &&
		    value_is_near(slot->address, facts->sp))
			return (int32_t)((int64_t)slot->address.offsets[0] -
					 cfa);
	}
	return 0;
}

static struct frame_rule rule_of(const struct arch_facts *facts,
				 const struct path *path)
{
	// Without a link register, the call has pushed the return address.
	bool was_pushed = facts->link_register == NO_REGISTER;
	int32_t cfa = was_pushed ? 8 : 0;
	struct frame_rule rule = {
		.return_offset = was_pushed
					 ? -8
					 : saved_at(facts, path,
						    facts->link_register, cfa),
		.fp_offset = saved_at(facts, path, facts->fp, cfa),
	};
	// FP is the safer base, but only if it points to its own saved value.
	// Otherwise it is an ordinary pointer into the frame, and may move.
	struct value base = path->regs[facts->fp];
	rule.kind = RULE_FROM_FP;
	if (!rule.fp_offset || !value_is_near(base, facts->sp) ||
	    base.offsets[0] != (int64_t)cfa + rule.fp_offset) {
		base = path->regs[facts->sp];
		rule.kind = RULE_FROM_SP;
	}
	if (!value_is_near(base, facts->sp) ||
	    __builtin_sub_overflow(cfa, base.offsets[0], &rule.cfa_offset))
		rule.kind = RULE_NONE;
	return rule;
}

static struct prologue describe(const struct arch_facts *facts,
				const struct path *path)
{
	struct value sp = path->regs[facts->sp], fp = path->regs[facts->fp];
	struct prologue prologue = {
		.rule = rule_of(facts, path),
		.has_switched_stacks =
			value_is_known(sp) && !value_is_near(sp, facts->sp),
	};
	if (!value_is_near(sp, facts->sp) || !value_is_near(fp, facts->sp) ||
	    __builtin_sub_overflow(fp.offsets[0], sp.offsets[0],
				   &prologue.fp_distance))
		prologue.fp_distance = -1;
	return prologue;
}

struct prologue prologue_read(struct instruction_decoder *decoder,
			      struct object *object, uint64_t elf_addr)
{
	struct prologue found = { .fp_distance = -1 };
	uint64_t start, end;
	if (!object_function_range(object, elf_addr, &start, &end))
		return found;

	AUTO(simulation_deinit) struct simulation s;
	simulation_init(&s, decoder, object, start);
	struct path path;
	while (!found.is_exact && simulation_next_path(&s, &path)) {
		struct instruction next;
		do {
			if (path.elf_addr < start || path.elf_addr >= end ||
			    !simulation_fetch(&s, &path, &next))
				break;
			bool is_goal = elf_addr - path.elf_addr < next.size;
			// Only a jump table or an exception may lead to the
			// address. The frame is then as it is at any call.
			if (is_goal || (next.flow == FLOW_CALL &&
					found.rule.kind == RULE_NONE))
				found = describe(s.facts, &path);
			found.is_exact = is_goal;
		} while (!found.is_exact && simulation_run(&s, &path, &next));
	}
	// SP has changed by an unknown amount on some path, as in alloca().
	if (s.realignments)
		found.fp_distance = -1;
	return found;
}
