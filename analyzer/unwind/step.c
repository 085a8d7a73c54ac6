#include "analyzer/unwind/step.h"

#include "analyzer/object/code.h"
#include "analyzer/unwind/arch_ops.h"
#include "analyzer/unwind/expression.h"

enum {
	MAX_STALLS = 1024,
	// How many words a PLT may push above a return address.
	MAX_PLT_WORDS = 3,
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
	struct code_mapping mapping;
	// An address within the copied stack is still accepted if code is
	// mapped there, because the copy of a fiber's stack can run on into a
	// library.
	if (return_address >> 56 ||
	    (stack_word_at(c->memory.sample, return_address) &&
	     !c->space->find(c->space->context, return_address, &mapping)))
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

// Works out a value of the simulation. Returns false if it needs a register or
// a word that is not known.
static bool evaluate(struct cursor *c, struct value value, uint64_t *ret)
{
	if (!registers_has(&c->regs, value.base))
		return false;
	*ret = c->regs.values[value.base] + value.offsets[0];
	for (unsigned i = 1; i <= value.loads; i++) {
		if (stack_read(&c->memory, *ret, ret) != WORD_KNOWN)
			return false;
		*ret += value.offsets[i];
	}
	return true;
}

// Takes the step that the simulation found, with every register, if it leads to
// a return address that follows a call.
static bool try_inferred_registers(struct cursor *c, const struct pc_info *info)
{
	const struct value *values =
		pc_cache_registers(c->cache, &info->frame)->regs;
	unsigned pc = c->arch->pc, sp = c->arch->sp;
	// A frame that has made a call has overwritten its link register.
	if (c->pc_is_return_address)
		c->regs.known &= ~(1ULL << c->arch->link_register);
	struct registers caller = { 0 };
	for (unsigned number = 0; number <= pc; number++) {
		uint64_t value;
		// Most walks go on with only these three.
		if ((c->restores_all || number == pc || number == sp ||
		     number == c->arch->fp) &&
		    evaluate(c, values[number], &value))
			registers_set(&caller, number, value);
	}
	if (!registers_has(&caller, pc) || !registers_has(&caller, sp)) {
		c->general_rule_failed = c->pc_is_return_address;
		return false;
	}
	caller.values[pc] = strip_signature(c, caller.values[pc]);
	return may_be_return_address(c, caller.values[pc], false) &&
	       accept_registers(c, &caller, false);
}

// Returns whether a word is a return address into code that has CFI.
static bool returns_to_compiled_code(struct cursor *c, uint64_t word)
{
	uint64_t pc = strip_signature(c, word);
	struct code_mapping mapping;
	return pc >= LOWEST_CODE_ADDRESS &&
	       c->space->find(c->space->context, pc, &mapping) &&
	       object_frame_rule(mapping.object, pc - 1 - mapping.load_bias)
			       .kind != RULE_NONE &&
	       may_be_return_address(c, pc, false);
}

// Assembly that keeps no frame pointer leaves FP pointing to the record of some
// function further out, and following that would skip callers unseen. A return
// address below the record, or in the link register, gives this away.
static bool record_skips_frames(struct cursor *c, const struct caller *caller)
{
	unsigned link = c->arch->link_register;
	if (!c->pc_is_return_address && registers_has(&c->regs, link) &&
	    strip_signature(c, c->regs.values[link]) != caller->pc &&
	    returns_to_compiled_code(c, c->regs.values[link]))
		return true;
	for (uint64_t slot = c->regs.values[c->arch->sp];
	     slot < c->regs.values[c->arch->fp]; slot += 8) {
		uint64_t word;
		enum word_status status = stack_read(&c->memory, slot, &word);
		if (status == WORD_ABSENT)
			break;
		if (status == WORD_KNOWN && returns_to_compiled_code(c, word))
			return true;
	}
	return false;
}

// Follows the chain of frame pointers by one link. Set `is_doubtful` for code
// that is not known to keep the chain.
static bool step_by_frame_record(struct cursor *c, bool is_doubtful)
{
	const struct unwind_ops *ops = unwind_ops_of(c->space->arch);
	struct caller caller;
	// A frame record below SP cannot belong to a live frame.
	if (!apply_compact(c, &ops->frame_record, &caller) ||
	    caller.sp + ops->frame_record.fp_offset <
		    c->regs.values[c->arch->sp] ||
	    !may_be_return_address(c, caller.pc, true) ||
	    (is_doubtful && record_skips_frames(c, &caller)))
		return false;
	cursor_move(c, &caller);
	c->sp_is_lower_bound = !ops->frame_record_is_at_top;
	return true;
}

// Tries what the code up to a return shows, then what the code from the
// function's entry shows, and then the frame pointer.
static bool step_without_cfi(struct cursor *c, const struct pc_info *info)
{
	const struct unwound_frame *frame = &info->frame;
	bool needs_all = info->rule.kind == RULE_GENERAL ||
			 (c->restores_all && info->rule.kind != RULE_NONE);
	if (needs_all ? try_inferred_registers(c, info)
		      : try_rule(c, &info->rule))
		return true;
	// The walk starts again, and keeps the register that was missing.
	if (c->general_rule_failed && !c->restores_all)
		return false;
	// Go and JIT code do keep the chain.
	if (!frame->object || object_is_go(frame->object) ||
	    !object_code(frame->object, frame->address).size)
		return step_by_frame_record(c, false);
	// Nothing would tell whether this code keeps the chain, and following
	// one that it does not keep would skip callers.
	if (!instruction_can_decode(c->space->arch)) {
		object_note_undecoded(frame->object);
		return false;
	}
	struct prologue prologue = pc_cache_prologue(c->cache, frame);
	return try_rule(c, &prologue.rule) ||
	       step_by_frame_record(c, prologue.rule.kind != RULE_FROM_FP);
}

// The start of a function passes for a return address if the function before it
// ends with a call. The CFI ends there too.
static bool starts_function(const struct pc_info *info)
{
	const struct unwound_frame *frame = &info->frame;
	uint64_t start, end;
	return info->rule.ends_row &&
	       object_function_range(frame->object, frame->address + 1, &start,
				     &end) &&
	       start == frame->address + 1;
}

// Steps from a PLT entry. Where calls push the return address, the entry may
// have pushed a few words on top of it: numbers for the dynamic loader, or in a
// retpoline an address in the PLT, which it then replaces with its target.
static bool step_from_plt(struct cursor *c, const struct pc_info *info)
{
	struct frame_rule rule = { .kind = RULE_FROM_SP, .return_offset = -8 };
	if (c->arch->link_register != NO_REGISTER) {
		rule = pc_cache_prologue(c->cache, &info->frame).rule;
		return try_rule(c, &rule);
	}
	for (int words = 0; words <= MAX_PLT_WORDS; words++) {
		rule.cfa_offset = 8 * (words + 1);
		struct caller caller;
		if (!apply_compact(c, &rule, &caller) ||
		    !may_be_return_address(c, caller.pc, false))
			continue;
		const struct pc_info *found =
			pc_cache_find(c->cache, c->space, caller.pc, true);
		if (found->method != METHOD_PLT && !starts_function(found)) {
			cursor_move(c, &caller);
			return true;
		}
	}
	return false;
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
	       try_rule(c, &info->rule) || step_by_frame_record(c, false);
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
	bool leads_on = step_by_frame_record(&trial, false);
	c->memory = trial.memory;
	return leads_on;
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
// The function's prologue shows how far above SP it keeps FP.
static bool step_without_fp(struct cursor *c, const struct pc_info *info)
{
	int32_t distance =
		pc_cache_prologue(c->cache, &info->frame).fp_distance;
	if (!instruction_can_decode(c->space->arch))
		object_note_undecoded(info->frame.object);
	if (distance < 0)
		return false;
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
	if (info->method == METHOD_PLT)
		return step_from_plt(c, info);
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
