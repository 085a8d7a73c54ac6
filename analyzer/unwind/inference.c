// Infers a rule by simulating the instructions from an address up to a return.
// The registers that the simulation ends with are the caller's. For example:
//
//   mov %rbx, %rsp     SP = rbx
//   pop %rbp           FP = the word at rbx, and SP = rbx + 8
//   ret                PC = the word at rbx + 8, and SP = rbx + 16
//
// So it does not matter what a function did to its stack pointer, since it has
// to undo that before it returns.
#include "analyzer/unwind/inference.h"

#include "analyzer/object/code.h"
#include "analyzer/unwind/prologue.h"

enum {
	MAX_INSTRUCTIONS_AFTER_CLONE = 4
};

// Turns the caller's value of a register into an offset of a frame rule: 0 if
// it is still in the register `own`, or else the offset of its slot from the
// CFA. Returns false if a rule cannot express it.
static bool offset_from_cfa(struct value value, unsigned own, struct value cfa,
			    int32_t *ret)
{
	*ret = 0;
	if (value.loads != 1)
		return own != NO_REGISTER && value_is(value, own);
	return value.base == cfa.base && !value.offsets[1] &&
	       !__builtin_sub_overflow(value.offsets[0], cfa.offsets[0], ret) &&
	       *ret < 0;
}

// Returns the rule for the starting address, given a path that has returned.
static struct frame_rule rule_of_return(const struct arch_facts *facts,
					const struct path *path)
{
	struct value cfa = path->regs[facts->sp], pc = path->regs[facts->pc];
	bool from_sp = value_is_near(cfa, facts->sp);
	bool from_fp = value_is_near(cfa, facts->fp);
	// A return address on the stack takes at least one word of the frame.
	int32_t least = pc.loads ? 8 : 0;
	if (!value_is_known(cfa) || !value_is_known(pc) ||
	    (from_sp && cfa.offsets[0] < least))
		return (struct frame_rule){ .kind = RULE_NONE };
	struct frame_rule rule = {
		.kind = from_sp ? RULE_FROM_SP : RULE_FROM_FP,
		.cfa_offset = cfa.offsets[0],
	};
	if ((from_sp || from_fp) &&
	    offset_from_cfa(pc, facts->link_register, cfa,
			    &rule.return_offset) &&
	    offset_from_cfa(path->regs[facts->fp], facts->fp, cfa,
			    &rule.fp_offset))
		return rule;
	return (struct frame_rule){ .kind = RULE_GENERAL };
}

// Makes a path that has ended in an indirect jump look as if it had returned.
// The jump is mostly a tail call, as in a PLT entry, and then the callee will
// do the returning. But a context switch returns by such a jump itself, once it
// is on the other stack.
static void finish_jump(struct simulation *s, struct path *path,
			uint64_t jump_addr)
{
	const struct arch_facts *facts = s->facts;
	if (value_is_known(path->regs[facts->pc]) &&
	    prologue_read(s->decoder, s->object, jump_addr).has_switched_stacks)
		return;
	struct instruction back = {
		.effects = { { EFFECT_LOAD, facts->pc, facts->sp, 0 },
			     { EFFECT_SET, facts->sp, facts->sp, 8 } },
		.effect_count = 2,
	};
	if (facts->link_register == NO_REGISTER)
		simulation_run(s, path, &back);
	else
		path->regs[facts->pc] = path->regs[facts->link_register];
}

struct frame_rule infer_frame_rule(struct instruction_decoder *decoder,
				   struct object *object, uint64_t elf_addr,
				   struct inferred_registers *ret)
{
	AUTO(simulation_deinit) struct simulation s;
	simulation_init(&s, decoder, object, elf_addr);
	struct frame_rule best = { .kind = RULE_NONE };
	for (struct path path; simulation_next_path(&s, &path);) {
		struct instruction last;
		bool goes_on = true;
		while (goes_on && simulation_fetch(&s, &path, &last))
			goes_on = simulation_run(&s, &path, &last);
		if (goes_on)
			continue;
		// An indirect jump may also lead to a case of a switch. So the
		// first one counts only if no path reaches a return.
		bool is_jump = last.flow == FLOW_INDIRECT_JUMP;
		if (is_jump && best.kind != RULE_NONE)
			continue;
		if (is_jump)
			finish_jump(&s, &path, path.elf_addr - last.size);
		struct frame_rule rule = rule_of_return(s.facts, &path);
		if (rule.kind == RULE_NONE)
			continue;
		best = rule;
		if (ret)
			memcpy(ret->regs, path.regs, sizeof(ret->regs));
		if (!is_jump)
			break;
	}
	return best;
}

// Returns whether the path has just run the last instruction of a function, and
// that was a call. What follows is then another function.
static bool has_left_by_call(struct object *object, const struct path *path)
{
	uint64_t start, end;
	return path->follows_call &&
	       object_function_range(object, path->elf_addr - 1, &start,
				     &end) &&
	       end == path->elf_addr;
}

bool infer_no_return(struct instruction_decoder *decoder, struct object *object,
		     uint64_t elf_addr)
{
	AUTO(simulation_deinit) struct simulation s;
	simulation_init(&s, decoder, object, elf_addr);
	for (struct path path; simulation_next_path(&s, &path);) {
		struct instruction next;
		while (!has_left_by_call(object, &path) &&
		       simulation_fetch(&s, &path, &next)) {
			if (!simulation_run(&s, &path, &next))
				return false;
		}
	}
	return !s.is_cut_short;
}

static bool is_outermost(struct object *object, uint64_t elf_addr)
{
	return object_frame_rule(object, elf_addr).kind == RULE_OUTERMOST;
}

bool infer_thread_start(struct instruction_decoder *decoder,
			struct object *object, uint64_t elf_addr)
{
	for (int i = 0; i < MAX_INSTRUCTIONS_AFTER_CLONE; i++) {
		struct instruction instruction = instruction_decode(
			decoder, object_arch(object),
			object_code(object, elf_addr), elf_addr);
		if (instruction.flow != FLOW_NEXT &&
		    instruction.flow != FLOW_BRANCH)
			break;
		if (instruction.flow == FLOW_BRANCH &&
		    is_outermost(object, instruction.target))
			return true;
		elf_addr += instruction.size;
	}
	return false;
}
