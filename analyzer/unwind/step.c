#include "analyzer/unwind/step.h"

#include "analyzer/object/code.h"
#include "analyzer/unwind/expression.h"
#include "analyzer/unwind/prologue.h"

enum {
	MAX_STALLS = 1024
};

static inline uint64_t unsigned_pc(const struct cursor *c, uint64_t pc)
{
	return pc & ~c->space->signature_mask;
}

// In an epilogue the CFI still points to slots that were popped. If they were
// not copied, the register has its value back.
static inline bool was_popped(const struct cursor *c, uint64_t slot)
{
	return !c->has_called && slot < c->regs.values[arch_sp(c->space->arch)];
}

static inline bool apply_compact(struct cursor *c,
				 const struct frame_rule *rule,
				 struct caller *ret)
{
	enum arch arch = c->space->arch;
	const struct registers *regs = &c->regs;
	uint64_t sp = regs->values[arch_sp(arch)];
	ret->fp = regs->values[arch_fp(arch)];
	ret->has_fp = registers_has(regs, arch_fp(arch));
	if (rule->kind == RULE_FROM_SP)
		ret->sp = sp + rule->cfa_offset;
	else if (rule->kind == RULE_FROM_FP && ret->has_fp)
		ret->sp = ret->fp + rule->cfa_offset;
	else
		return false;

	if (rule->return_offset) {
		if (ret->sp <= sp ||
		    stack_read(&c->memory, ret->sp + rule->return_offset,
			       &ret->pc) == WORD_ABSENT)
			return false;
	} else if (!c->has_called && registers_has(regs, AARCH64_LR)) {
		ret->pc = regs->values[AARCH64_LR];
	} else {
		return false;
	}
	if (rule->fp_offset) {
		uint64_t slot = ret->sp + rule->fp_offset;
		enum word_status status =
			stack_read(&c->memory, slot, &ret->fp);
		if (status != WORD_ABSENT || !was_popped(c, slot))
			ret->has_fp = status == WORD_KNOWN;
	}
	if (ret->pc != STACK_WORD_UNKNOWN)
		ret->pc = unsigned_pc(c, ret->pc);
	return ret->pc >= LOWEST_CODE_ADDRESS;
}

static bool is_credible(struct cursor *c, uint64_t return_address,
			bool if_unknown)
{
	if (return_address >> 56 ||
	    stack_word_at(c->memory.sample, return_address))
		return false;
	return site_follows_call(
		site_find(c->cache, c->space, return_address, true),
		if_unknown);
}

// Takes the step if the rule leads to a return address that follows a call.
static bool try_rule(struct cursor *c, const struct frame_rule *rule)
{
	struct caller caller;
	if (!apply_compact(c, rule, &caller) ||
	    !is_credible(c, caller.pc, false))
		return false;
	cursor_move(c, &caller);
	return true;
}

// Tries the inferred rule, and then the chain of frame pointers.
static bool step_without_cfi(struct cursor *c, const struct site *site)
{
	static const struct frame_rule frame_record = {
		.kind = RULE_FROM_FP,
		.cfa_offset = 16,
		.return_offset = -8,
		.fp_offset = -16,
	};
	if (try_rule(c, &site->rule))
		return true;
	struct caller caller;
	if (!apply_compact(c, &frame_record, &caller) ||
	    caller.sp - 16 < c->regs.values[arch_sp(c->space->arch)] ||
	    !is_credible(c, caller.pc, true))
		return false;
	cursor_move(c, &caller);
	c->sp_is_lower_bound = c->space->arch == ARCH_AARCH64;
	return true;
}

// Above an AArch64 frame record: go by this frame's own record if it has one,
// or else hope that the last was at the top of its frame, as a JIT's is.
static bool step_with_unsure_sp(struct cursor *c, const struct site *site)
{
	struct frame_rule by_record = site->rule;
	by_record.kind = RULE_FROM_FP;
	by_record.cfa_offset = -site->rule.fp_offset;
	return (site->rule.fp_offset && try_rule(c, &by_record)) ||
	       step_without_cfi(c, site);
}

// The filter drops a return address into JIT code that was never sampled. If a
// frame pointer leads on from there, the frame is kept, at address 0.
static bool step_into_unseen_code(struct cursor *c, struct caller *caller)
{
	caller->pc = 1;
	cursor_move(c, caller);
	struct cursor trial = *c;
	bool leads_on = step_without_cfi(&trial, &(struct site){ 0 });
	c->memory = trial.memory;
	return leads_on;
}

static bool accept_registers(struct cursor *c, const struct registers *caller,
			     bool was_interrupted)
{
	enum arch arch = c->space->arch;
	unsigned sp = arch_sp(arch), pc = arch_pc(arch);
	if (!registers_has(caller, sp) || !registers_has(caller, pc) ||
	    caller->values[pc] < LOWEST_CODE_ADDRESS)
		return false;
	// Signal handlers and coroutines may change stacks, but not for ever.
	if (caller->values[sp] <= c->regs.values[sp] &&
	    ++c->stalls > MAX_STALLS)
		return false;
	c->regs = *caller;
	c->has_called = !was_interrupted;
	c->sp_is_lower_bound = false;
	return true;
}

// The stack pointer is at a ucontext_t, behind a siginfo_t on AArch64.
static bool step_over_signal(struct cursor *c)
{
	static const uint8_t x86_64_order[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5,
						4, 6, 3,  1,  0,  2,  7,  16 };
	enum {
		X86_64_REGISTERS_OFFSET = 40,
		AARCH64_REGISTERS_OFFSET = 128 + 184
	};
	enum arch arch = c->space->arch;
	bool is_x86_64 = arch == ARCH_X86_64;
	uint64_t slot = c->regs.values[arch_sp(arch)] +
			(is_x86_64 ? X86_64_REGISTERS_OFFSET
				   : AARCH64_REGISTERS_OFFSET);
	struct registers caller = { 0 };
	for (unsigned i = 0; i <= arch_pc(arch); i++, slot += 8) {
		uint64_t value;
		if (stack_read(&c->memory, slot, &value) == WORD_KNOWN)
			registers_set(&caller, is_x86_64 ? x86_64_order[i] : i,
				      value);
	}
	return accept_registers(c, &caller, true);
}

static void restore_register(struct cursor *c, const struct register_rule *rule,
			     const struct expression_inputs *inputs,
			     struct registers *caller)
{
	uint64_t value;
	if (!dwarf_expression_evaluate(rule->expression, inputs, &value))
		return;
	if (!rule->is_value) {
		uint64_t slot = value;
		enum word_status status = stack_read(&c->memory, slot, &value);
		if (status == WORD_ABSENT && was_popped(c, slot) &&
		    registers_has(&c->regs, rule->number) &&
		    rule->number != arch_pc(c->space->arch))
			value = c->regs.values[rule->number];
		else if (status != WORD_KNOWN)
			return;
	}
	registers_set(caller, rule->number, value);
}

static bool step_by_register_rules(struct cursor *c, const struct site *site)
{
	const struct register_rules *rules =
		object_register_rules(site->frame.object, site->frame.address);
	struct expression_inputs inputs = { &c->regs, &c->memory, 0 };
	uint64_t cfa;
	if (!rules || !dwarf_expression_evaluate(rules->cfa, &inputs, &cfa))
		return false;
	inputs.cfa = cfa;

	enum arch arch = c->space->arch;
	struct registers caller = c->regs;
	caller.known &= rules->unchanged & ~(1ULL << arch_pc(arch));
	if (c->has_called && arch == ARCH_AARCH64) // The call overwrote it.
		caller.known &= ~(1ULL << AARCH64_LR);
	registers_set(&caller, arch_sp(arch), cfa);
	for (size_t i = 0; i < rules->count; i++)
		restore_register(c, &rules->saved[i], &inputs, &caller);
	if (!registers_has(&caller, rules->return_register))
		return false;
	registers_set(&caller, arch_pc(arch),
		      unsigned_pc(c, caller.values[rules->return_register]));
	return accept_registers(c, &caller, rules->is_signal_frame);
}

static bool step_without_fp(struct cursor *c, const struct site *site)
{
	enum arch arch = c->space->arch;
	struct site_cache *cache = c->cache;
	uint64_t place =
		(uintptr_t)object_code(site->frame.object, site->frame.address)
			.data;
	uint32_t distance = index_map_find(&cache->fp_distances, place);
	if (distance == INDEX_NONE) {
		int64_t found =
			prologue_fp_distance(cache->decoder, site->frame.object,
					     site->frame.address);
		distance = index_map_intern(&cache->fp_distances, place,
					    found < 0 ? INT32_MAX
						      : MIN(found, INT32_MAX));
	}
	registers_set(&c->regs, arch_fp(arch),
		      c->regs.values[arch_sp(arch)] + distance);
	struct caller caller;
	if (!apply_compact(c, &site->rule, &caller) ||
	    !is_credible(c, caller.pc, false))
		return false;
	cursor_move(c, &caller);
	return true;
}

bool step_to_caller(struct cursor *c, const struct site *site)
{
	if (site->method == METHOD_INFERRED)
		return step_without_cfi(c, site);
	if (site->method == METHOD_SIGNAL_RETURN)
		return step_over_signal(c);
	if (c->sp_is_lower_bound && site->rule.kind == RULE_FROM_SP)
		return step_with_unsure_sp(c, site);
	if (site->rule.kind == RULE_GENERAL || c->tracks_all) {
		c->wanted_more_registers = !step_by_register_rules(c, site);
		return !c->wanted_more_registers;
	}
	// Only a thread that was read as it slept has so few registers.
	if (site->rule.kind == RULE_FROM_FP &&
	    !registers_has(&c->regs, arch_fp(c->space->arch)) &&
	    __builtin_popcountll(c->memory.sample->regs.known) == 2)
		return step_without_fp(c, site);
	struct caller caller;
	if (!apply_compact(c, &site->rule, &caller))
		return false;
	if (caller.pc == STACK_WORD_UNKNOWN)
		return step_into_unseen_code(c, &caller);
	cursor_move(c, &caller);
	return true;
}
