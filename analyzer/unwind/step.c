#include "analyzer/unwind/step.h"

#include "analyzer/object/code.h"
#include "analyzer/unwind/arch_ops.h"
#include "analyzer/unwind/expression.h"
#include "analyzer/unwind/prologue.h"

enum {
	MAX_STALLS = 1024
};

static inline uint64_t strip_signature(const struct cursor *c, uint64_t pc)
{
	return pc & ~c->space->signature_mask;
}

// Returns whether a saved register's slot has been popped. In an epilogue the
// CFI still points to such slots, although they lie below SP and may be missing
// from the sample. The register itself then holds the caller's value again.
static inline bool was_popped(const struct cursor *c, uint64_t slot)
{
	return !c->pc_is_return_address && slot < c->regs.values[c->arch->sp];
}

// Works out the caller's PC, SP and FP by a RULE_FROM_SP or RULE_FROM_FP,
// without moving the cursor. Returns false for any other rule, or if the result
// cannot be a caller.
static inline bool apply_compact(struct cursor *c,
				 const struct frame_rule *rule,
				 struct caller *ret)
{
	const struct registers *regs = &c->regs;
	uint64_t sp = regs->values[c->arch->sp];
	ret->fp = regs->values[c->arch->fp];
	ret->has_fp = registers_has(regs, c->arch->fp);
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
	} else if (!c->pc_is_return_address &&
		   registers_has(regs, c->arch->link_register)) {
		ret->pc = regs->values[c->arch->link_register];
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
		ret->pc = strip_signature(c, ret->pc);
	return ret->pc >= LOWEST_CODE_ADDRESS;
}

// Checks a return address that was found by a guess. It must be a user address
// that does not point into the stack, and a call instruction must end there. If
// the code is not available to check that, the answer is `if_unknown`.
static bool may_be_return_address(struct cursor *c, uint64_t return_address,
				  bool if_unknown)
{
	if (return_address >> 56 ||
	    stack_word_at(c->memory.sample, return_address))
		return false;
	return pc_follows_call(
		pc_cache_find(c->cache, c->space, return_address, true),
		if_unknown);
}

// Takes the step if the rule leads to a return address that follows a call.
static bool try_rule(struct cursor *c, const struct frame_rule *rule)
{
	struct caller caller;
	if (!apply_compact(c, rule, &caller) ||
	    !may_be_return_address(c, caller.pc, false))
		return false;
	cursor_move(c, &caller);
	return true;
}

// Tries the inferred rule, and then the chain of frame pointers.
static bool step_without_cfi(struct cursor *c, const struct pc_info *info)
{
	if (try_rule(c, &info->rule))
		return true;
	const struct unwind_ops *ops = unwind_ops_of(c->space->arch);
	struct caller caller;
	// A frame record below SP cannot belong to a live frame.
	if (!apply_compact(c, &ops->frame_record, &caller) ||
	    caller.sp + ops->frame_record.fp_offset <
		    c->regs.values[c->arch->sp] ||
	    !may_be_return_address(c, caller.pc, true))
		return false;
	cursor_move(c, &caller);
	c->sp_is_lower_bound = !ops->frame_record_is_at_top;
	return true;
}

// Steps from a frame whose CFI is relative to SP, when only a lower bound of SP
// is known. If this frame saved FP, then FP points to that slot, and the CFA
// can be found from there. Otherwise assume that the bound is exact, which it
// is when the callee was JIT code.
static bool step_with_unsure_sp(struct cursor *c, const struct pc_info *info)
{
	struct frame_rule by_record = info->rule;
	by_record.kind = RULE_FROM_FP;
	by_record.cfa_offset = -info->rule.fp_offset;
	return (info->rule.fp_offset && try_rule(c, &by_record)) ||
	       step_without_cfi(c, info);
}

// The collector drops the stack words that point to no code that it knows. That
// loses a return address into JIT code in which no sample has landed. If the
// chain of frame pointers leads on from such a frame, the frame is kept, with
// address 0.
static bool step_into_unseen_code(struct cursor *c, struct caller *caller)
{
	// A caller's frame has its return address less one, so this gives 0.
	caller->pc = 1;
	cursor_move(c, caller);
	struct cursor trial = *c;
	bool leads_on = step_without_cfi(&trial, &(struct pc_info){ 0 });
	c->memory = trial.memory;
	return leads_on;
}

// Moves the cursor to a caller whose registers have been restored, unless they
// lack a usable PC or SP.
static bool accept_registers(struct cursor *c, const struct registers *caller,
			     bool was_interrupted)
{
	unsigned sp = c->arch->sp, pc = c->arch->pc;
	if (!registers_has(caller, sp) || !registers_has(caller, pc) ||
	    caller->values[pc] < LOWEST_CODE_ADDRESS)
		return false;
	// A signal handler or a coroutine can run on another stack, so a caller
	// may have a lower SP. Such steps are limited in number, so that a
	// cycle cannot make the walk endless.
	if (caller->values[sp] <= c->regs.values[sp] &&
	    ++c->stalls > MAX_STALLS)
		return false;
	c->regs = *caller;
	c->pc_is_return_address = !was_interrupted;
	c->sp_is_lower_bound = false;
	return true;
}

// Steps from the signal return trampoline to the code that the signal
// interrupted, whose registers the kernel saved on the stack.
static bool step_over_signal(struct cursor *c)
{
	const struct unwind_ops *ops = unwind_ops_of(c->space->arch);
	const uint8_t *order = ops->signal_register_order;
	uint64_t slot =
		c->regs.values[c->arch->sp] + ops->signal_registers_offset;
	struct registers caller = { 0 };
	for (unsigned i = 0; i <= c->arch->pc; i++, slot += 8) {
		uint64_t value;
		if (stack_read(&c->memory, slot, &value) == WORD_KNOWN)
			registers_set(&caller, order ? order[i] : i, value);
	}
	return accept_registers(c, &caller, true);
}

// Sets one of the caller's registers, or leaves it alone if its rule cannot be
// evaluated.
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
		    rule->number != c->arch->pc)
			value = c->regs.values[rule->number];
		else if (status != WORD_KNOWN)
			return;
	}
	registers_set(caller, rule->number, value);
}

// The general and slow step: it evaluates the DWARF expressions of the CFI for
// the CFA and for every saved register.
static bool step_by_register_rules(struct cursor *c, const struct pc_info *info)
{
	const struct register_rules *rules =
		object_register_rules(info->frame.object, info->frame.address);
	struct expression_inputs inputs = { &c->regs, &c->memory, 0 };
	uint64_t cfa;
	if (!rules || !dwarf_expression_evaluate(rules->cfa, &inputs, &cfa))
		return false;
	inputs.cfa = cfa;

	struct registers caller = c->regs;
	caller.known &= rules->unchanged & ~(1ULL << c->arch->pc);
	// A frame that has made a call has overwritten its link register.
	if (c->pc_is_return_address)
		caller.known &= ~(1ULL << c->arch->link_register);
	registers_set(&caller, c->arch->sp, cfa);
	for (size_t i = 0; i < rules->count; i++)
		restore_register(c, &rules->saved[i], &inputs, &caller);
	if (!registers_has(&caller, rules->return_register))
		return false;
	registers_set(
		&caller, c->arch->pc,
		strip_signature(c, caller.values[rules->return_register]));
	return accept_registers(c, &caller, rules->is_signal_frame);
}

// Steps from a frame whose CFI is relative to FP, when the sample has no FP.
// The function's prologue shows how far above SP it keeps FP. If that is not
// known, a distance far beyond the stack is cached, which makes the step fail.
static bool step_without_fp(struct cursor *c, const struct pc_info *info)
{
	struct pc_cache *cache = c->cache;
	uint64_t code_key =
		(uintptr_t)object_code(info->frame.object, info->frame.address)
			.data;
	uint32_t distance = index_map_find(&cache->fp_distances, code_key);
	if (distance == INDEX_NONE) {
		int64_t found =
			prologue_fp_distance(cache->decoder, info->frame.object,
					     info->frame.address);
		distance = index_map_intern(&cache->fp_distances, code_key,
					    found < 0 ? INT32_MAX
						      : MIN(found, INT32_MAX));
	}
	registers_set(&c->regs, c->arch->fp,
		      c->regs.values[c->arch->sp] + distance);
	struct caller caller;
	if (!apply_compact(c, &info->rule, &caller) ||
	    !may_be_return_address(c, caller.pc, false))
		return false;
	cursor_move(c, &caller);
	return true;
}

bool step_to_caller(struct cursor *c, const struct pc_info *info)
{
	if (info->method == METHOD_INFERRED)
		return step_without_cfi(c, info);
	if (info->method == METHOD_SIGNAL_RETURN)
		return step_over_signal(c);
	if (c->sp_is_lower_bound && info->rule.kind == RULE_FROM_SP)
		return step_with_unsure_sp(c, info);
	if (info->rule.kind == RULE_GENERAL || c->restores_all) {
		c->general_rule_failed = !step_by_register_rules(c, info);
		return !c->general_rule_failed;
	}
	// A sample with just two registers is of a blocked thread, for which
	// /proc shows only SP and PC.
	if (info->rule.kind == RULE_FROM_FP &&
	    !registers_has(&c->regs, c->arch->fp) &&
	    __builtin_popcountll(c->memory.sample->regs.known) == 2)
		return step_without_fp(c, info);
	struct caller caller;
	if (!apply_compact(c, &info->rule, &caller))
		return false;
	if (caller.pc == STACK_WORD_UNKNOWN)
		return step_into_unseen_code(c, &caller);
	cursor_move(c, &caller);
	return true;
}
