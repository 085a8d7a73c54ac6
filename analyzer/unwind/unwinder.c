// The walk from a sample's innermost frame out to the start of its thread.
//
// A sample holds the thread's registers and a copy of its stack. One step of
// the walk looks up the rule for the current PC (pc_cache.c) and applies it to
// get the caller's PC, stack pointer (SP) and frame pointer (FP). The rule
// comes from the call frame information (CFI) that the compiler wrote, or else
// is inferred from the instructions. It is given in terms of the canonical
// frame address (CFA), which is the caller's SP.
//
// For example, a sample of x86-64 code stops in leaf() with SP = 0x7f00:
//
//   frame     SP      rule           CFA     return address at CFA - 8
//   leaf      0x7f00  CFA = SP + 24  0x7f18  in work
//   work      0x7f18  CFA = SP + 64  0x7f58  in main
//   main      0x7f58  CFA = SP + 16  0x7f68  in _start
//   _start    0x7f68  outermost
//
// The walk ended at a frame that is known to be the outermost, so the stack is
// complete. A walk that ends anywhere else is reported as incomplete.
//
// Three things make this fast.
//
// First, nearly every frame has a rule as simple as those above. fast_walk()
// runs through such frames with only PC, SP and FP in hand, and leaves any
// other frame to step_to_caller() in step.c.
//
// Second, the other registers are not restored. If a rule turns out to need
// one, unwind() walks the whole stack again, restoring them all.
//
// Third, a thread's consecutive samples share their outer frames. Suppose that
// the next sample stops elsewhere in the same call of leaf(), and says that the
// stack from 0x7f10 up has not changed. After one step the walk is in work()
// with the same PC, SP and FP as last time. From there on the last walk read
// nothing below 0x7f50, so this one would go the same way. It stops, and takes
// over the frames of work, main and _start.
#include "analyzer/unwind/unwinder.h"

#include <assert.h>

#include "analyzer/unwind/fiber.h"
#include "analyzer/unwind/inference.h"
#include "analyzer/unwind/step.h"

// Everything that the walk outwards from a frame depended on: three registers,
// and the stack from `lowest_read` up. A later walk that arrives with the same
// registers, and finds that part of the stack unchanged, would go the same way.
struct frame_state {
	// 0 if the walk may depend on other registers too, so that it cannot be
	// reused.
	uint64_t pc;
	uint64_t sp, fp;
	uint64_t lowest_read;
};

struct walked_frame {
	struct unwound_frame frame;
	struct frame_state state;
};

struct unwinder {
	struct pc_cache cache;
	struct cursor cursor;
	VECTOR(struct walked_frame) inner; // This walk's, innermost first.
	// The frames of the result and the state at each, outermost first. The
	// next walk may reuse them.
	VECTOR(struct unwound_frame) frames;
	VECTOR(struct frame_state) states;
	struct unwound_stack stack;
	// These identify the stack that was walked last. `stack_top` is 0 if
	// that walk cannot be reused.
	uint64_t space_id, stack_top;
};

struct unwinder *unwinder_create(void)
{
	struct unwinder *unwinder = XCNEW(struct unwinder);
	pc_cache_init(&unwinder->cache);
	unwinder->cursor.cache = &unwinder->cache;
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	pc_cache_deinit(&unwinder->cache);
	vector_deinit(&unwinder->inner);
	vector_deinit(&unwinder->frames);
	vector_deinit(&unwinder->states);
	free(unwinder);
}

static inline struct frame_state state_of(const struct cursor *c)
{
	const struct registers *regs = &c->regs;
	uint64_t usual =
		1ULL << c->arch->pc | 1ULL << c->arch->sp | 1ULL << c->arch->fp;
	bool has_only_usual = c->pc_is_return_address &&
			      !c->sp_is_lower_bound && !(regs->known & ~usual);
	return (struct frame_state){
		.pc = has_only_usual ? regs->values[c->arch->pc] : 0,
		.sp = regs->values[c->arch->sp],
		.fp = registers_has(regs, c->arch->fp)
			      ? regs->values[c->arch->fp]
			      : STACK_WORD_UNKNOWN,
		.lowest_read = UINT64_MAX,
	};
}

// What a walk may take over from the previous one.
struct reusable {
	size_t frame_count;
	uint64_t unchanged_from; // The stack from this address on is the same.
};

// Returns true if the previous walk passed through `state`, and the stack that
// it read from there outwards is unchanged. A walk moves up the stack, so the
// previous walk's frames below `state` can never match again, and are dropped
// from `reusable`.
static inline bool joins_previous_walk(const struct unwinder *u,
				       struct reusable *reusable,
				       const struct frame_state *state)
{
	size_t *kept = &reusable->frame_count;
	uint64_t unchanged_from = reusable->unchanged_from;
	if (state->sp < unchanged_from || !state->pc)
		return false;
	while (*kept && u->states.items[*kept - 1].sp < state->sp)
		--*kept;
	if (!*kept)
		return false;
	const struct frame_state *old = &u->states.items[*kept - 1];
	return old->pc == state->pc && old->sp == state->sp &&
	       old->fp == state->fp && old->lowest_read >= unchanged_from;
}

// Handles the commonest kind of frame: its CFI gives the CFA as SP or FP plus a
// constant, and its saved return address and FP lie in `segment`. Moves `state`
// on to the caller as step_to_caller() would, and returns the lowest address
// that it read. For any other frame it changes nothing and returns 0.
static inline uint64_t fast_step(const struct pc_info *info,
				 const struct stack_segment *segment,
				 uint64_t pc_mask, struct frame_state *state)
{
	const struct frame_rule *rule = &info->rule;
	uint64_t base = rule->kind == RULE_FROM_SP ? state->sp : state->fp;
	uint64_t sp = base + rule->cfa_offset;
	uint64_t pc_slot = sp + rule->return_offset;
	uint64_t fp_slot = rule->fp_offset ? sp + rule->fp_offset : pc_slot;
	uint64_t lowest = MIN(pc_slot, fp_slot);
	if (info->method != METHOD_CFI ||
	    (rule->kind != RULE_FROM_SP && rule->kind != RULE_FROM_FP) ||
	    base == STACK_WORD_UNKNOWN || !rule->return_offset ||
	    sp <= state->sp || (pc_slot | fp_slot) % 8 ||
	    lowest < segment->address ||
	    (MAX(pc_slot, fp_slot) - segment->address) / 8 >=
		    segment->word_count)
		return 0;
	uint64_t pc = segment->words[(pc_slot - segment->address) / 8];
	uint64_t fp = segment->words[(fp_slot - segment->address) / 8];
	if (pc == STACK_WORD_UNKNOWN || (pc & pc_mask) < LOWEST_CODE_ADDRESS)
		return 0;
	state->pc = pc & pc_mask;
	state->sp = sp;
	state->fp = rule->fp_offset ? fp : state->fp;
	return lowest;
}

// Repeats fast_step() for as long as it applies, and updates the cursor once at
// the end. Returns true if it joined the previous walk.
static bool fast_walk(struct unwinder *u, struct cursor *c,
		      struct reusable *reusable)
{
	const struct address_space *space = c->space;
	const struct sample *sample = c->memory.sample;
	if (c->restores_all || c->sp_is_lower_bound || !sample->segment_count ||
	    !registers_has(&c->regs, c->arch->sp))
		return false;
	struct frame_state state = state_of(c);
	uint64_t pc = c->regs.values[c->arch->pc];
	size_t first = u->inner.count;
	for (bool pc_is_return_address = c->pc_is_return_address;;
	     pc_is_return_address = true) {
		if (joins_previous_walk(u, reusable, &state))
			return true;
		const struct pc_info *info = pc_cache_find(
			&u->cache, space, pc, pc_is_return_address);
		struct frame_state left = state;
		left.lowest_read = fast_step(info, &sample->segments[0],
					     ~space->signature_mask, &state);
		if (!left.lowest_read)
			break;
		vector_push(&u->inner, { info->frame, left });
		pc = state.pc;
	}
	if (u->inner.count > first)
		cursor_move(c,
			    &(struct caller){ .pc = state.pc,
					      .sp = state.sp,
					      .fp = state.fp,
					      .has_fp = state.fp !=
							STACK_WORD_UNKNOWN });
	return false;
}

// Returns a limit on the number of frames. Damaged CFI could otherwise lead
// from caller to caller for ever without reading the stack. A real frame takes
// at least one word, apart from a few that keep their return address in a
// register.
static size_t frames_that_fit(const struct sample *sample)
{
	enum {
		FRAMES_IN_REGISTERS = 64
	};
	size_t count = FRAMES_IN_REGISTERS;
	for (size_t i = 0; i < sample->segment_count; i++)
		count += sample->segments[i].word_count;
	return count;
}

// Copies only PC, SP and FP from the sample. Most walks need no more, and
// copying every register would take a third of the time of a short walk.
static void start_cursor(struct cursor *c)
{
	const struct registers *regs = &c->memory.sample->regs;
	c->regs.known = regs->known;
	c->regs.values[c->arch->pc] = regs->values[c->arch->pc];
	c->regs.values[c->arch->sp] = regs->values[c->arch->sp];
	c->regs.values[c->arch->fp] = regs->values[c->arch->fp];
	c->pc_is_return_address = c->sp_is_lower_bound = false;
}

// Returns whether the stack is whole, for a walk that ends in the frame with
// this `info` and `state`.
static bool ends_whole(struct unwinder *u, const struct pc_info *info,
		       struct frame_state *state)
{
	if (info->method == METHOD_PLANTED) {
		// The answer depends on the callee. A PC of 0 keeps the next
		// walk from reusing this one from here (joins_previous_walk()).
		state->pc = 0;
		return fiber_confirms_planted(
			&u->cache, &u->inner.items[u->inner.count - 1].frame);
	}
	return info->rule.kind == RULE_OUTERMOST || info->may_be_outermost ||
	       (fiber_starts_in(&u->cache, info, state->sp, state->fp,
				&u->cursor.memory) &&
		!thread_starts_above(&u->cache, u->cursor.space,
				     u->cursor.memory.sample, state->sp));
}

// Walks outwards until it joins the previous walk, reaches the outermost frame
// or cannot go on. Fills `u->inner`, and sets `reused` and `complete` in
// `u->stack`. After a join, `complete` keeps the value from the previous walk.
static void walk(struct unwinder *u, struct cursor *c, uint64_t unchanged_from)
{
	size_t most_frames = frames_that_fit(c->memory.sample);
	struct reusable reusable = { u->states.count, unchanged_from };
	start_cursor(c);
	u->inner.count = 0;
	u->stack.reused = 0;
	while (!fast_walk(u, c, &reusable)) {
		// The innermost frame needs the slow path, and so may need the
		// registers that start_cursor() left out.
		if (!u->inner.count)
			c->regs = c->memory.sample->regs;
		struct frame_state state = state_of(c);
		if (joins_previous_walk(u, &reusable, &state))
			break;
		struct pc_info info = *pc_cache_find(
			&u->cache, c->space, c->regs.values[c->arch->pc],
			c->pc_is_return_address);
		c->memory.lowest_read = UINT64_MAX;
		bool goes_on = info.rule.kind != RULE_OUTERMOST &&
			       u->inner.count < most_frames &&
			       registers_has(&c->regs, c->arch->sp) &&
			       step_to_caller(c, &info);
		if (!goes_on)
			u->stack.complete = ends_whole(u, &info, &state);
		state.lowest_read = c->memory.lowest_read;
		vector_push(&u->inner, { info.frame, state });
		if (!goes_on)
			return;
	}
	u->stack.reused = reusable.frame_count;
}

// Recognises a new thread that has only just returned from clone(). Its stack
// is empty, but the CFI at that address describes the parent's frame, so the
// walk fails. In the child the system call returns 0.
static bool is_new_thread(struct unwinder *u, const struct sample *sample)
{
	const struct unwound_frame *innermost = &u->inner.items[0].frame;
	unsigned result = u->cursor.arch->syscall_result;
	return registers_has(&sample->regs, result) &&
	       !sample->regs.values[result] && innermost->object &&
	       infer_thread_start(u->cache.decoder, innermost->object,
				  innermost->address);
}

// Builds the result from the reused outer frames and this walk's frames. Each
// state's `lowest_read` is extended to cover all the frames outside it.
static void join_frames(struct unwinder *u)
{
	assert(u->stack.reused <= u->states.count);
	size_t at = u->stack.reused, count = at + u->inner.count;
	vector_reserve(&u->frames, count);
	vector_reserve(&u->states, count);
	uint64_t lowest = at ? u->states.items[at - 1].lowest_read : UINT64_MAX;
	for (size_t i = u->inner.count; i--; at++) {
		const struct walked_frame *walked = &u->inner.items[i];
		lowest = MIN(lowest, walked->state.lowest_read);
		u->frames.items[at] = walked->frame;
		u->states.items[at] = walked->state;
		u->states.items[at].lowest_read = lowest;
	}
	u->stack.frames = u->frames.items;
	u->stack.count = u->frames.count = u->states.count = count;
}

const struct unwound_stack *unwind(struct unwinder *u,
				   const struct address_space *space,
				   const struct sample *sample,
				   bool follows_previous)
{
	// The previous walk can be reused only if both samples hold one stack,
	// and it is the same stack.
	const struct stack_segment *segment = &sample->segments[0];
	uint64_t top = sample->segment_count == 1
			       ? segment->address + segment->word_count * 8
			       : 0;
	uint64_t unchanged_from = UINT64_MAX;
	if (follows_previous && top && top == u->stack_top &&
	    space->id == u->space_id)
		unchanged_from = top - segment->unchanged_words * 8;
	u->space_id = space->id;
	u->stack_top = top;
	const struct arch_facts *arch = arch_find(space->arch);
	if (!arch || !registers_has(&sample->regs, arch->pc)) {
		u->states.count = 0;
		u->stack = (struct unwound_stack){ 0 };
		return &u->stack;
	}

	struct cursor *c = &u->cursor;
	c->space = space;
	c->arch = arch;
	c->memory.sample = sample;
	c->stalls = 0;
	c->restores_all = c->general_rule_failed = false;
	walk(u, c, unchanged_from);
	if (c->general_rule_failed) {
		c->restores_all = true;
		u->stack_top = 0;
		walk(u, c, UINT64_MAX);
	}
	if (!u->stack.complete && is_new_thread(u, sample)) {
		u->inner.count = 1;
		u->stack.reused = 0;
		u->stack.complete = true;
		u->stack_top = 0;
	}
	join_frames(u);
	return &u->stack;
}

bool unwinder_ends_fiber(struct unwinder *u, const struct address_space *space,
			 uint64_t return_address)
{
	if (!arch_find(space->arch))
		return false;
	const struct pc_info *info =
		pc_cache_find(&u->cache, space, return_address, true);
	return info->rule.kind == RULE_OUTERMOST && !info->frame.is_caller &&
	       info->method != METHOD_PLANTED;
}
