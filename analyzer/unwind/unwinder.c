#include "analyzer/unwind/unwinder.h"

#include "analyzer/unwind/inference.h"
#include "analyzer/unwind/step.h"

// What the walk outwards from a frame depended on. A later walk that arrives in
// the same state, with those words unchanged, would go the same way.
struct frame_state {
	uint64_t pc; // 0 if it depended on more registers than these.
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
	// The result, and then what the next walk may keep. Outermost first.
	VECTOR(struct unwound_frame) frames;
	VECTOR(struct frame_state) states;
	struct unwound_stack stack;
	uint64_t space_id, stack_top; // Of that walk; 0 if none can be kept.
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
	bool is_all = c->has_called && !c->sp_is_lower_bound &&
		      !(regs->known & ~usual);
	return (struct frame_state){
		.pc = is_all ? regs->values[c->arch->pc] : 0,
		.sp = regs->values[c->arch->sp],
		.fp = registers_has(regs, c->arch->fp)
			      ? regs->values[c->arch->fp]
			      : STACK_WORD_UNKNOWN,
		.lowest_read = UINT64_MAX,
	};
}

// What a walk may take over from the previous one.
struct leftover {
	size_t frame_count;
	uint64_t unchanged_from; // The stack from this address on is the same.
};

// Drops the previous walk's frames that lie inside `state`. True if the next
// one is that state, and its walk still holds.
static inline bool rejoins(const struct unwinder *u, struct leftover *leftover,
			   const struct frame_state *state)
{
	size_t *kept = &leftover->frame_count;
	uint64_t unchanged_from = leftover->unchanged_from;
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

// Moves `state` on to the caller as step_to_caller() would, if the frame is of
// the commonest kind, and returns the lowest address that it read; else 0.
static inline uint64_t step_plainly(const struct pc_info *info,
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

// Walks through such frames, without the cursor's bookkeeping. True if that
// led into the previous walk.
static bool walk_plainly(struct unwinder *u, struct cursor *c,
			 struct leftover *leftover)
{
	const struct address_space *space = c->space;
	const struct sample *sample = c->memory.sample;
	if (c->tracks_all || c->sp_is_lower_bound || !sample->segment_count ||
	    !registers_has(&c->regs, c->arch->sp))
		return false;
	struct frame_state state = state_of(c);
	uint64_t pc = c->regs.values[c->arch->pc];
	size_t first = u->inner.count;
	for (bool has_called = c->has_called;; has_called = true) {
		if (rejoins(u, leftover, &state))
			return true;
		const struct pc_info *info =
			pc_cache_find(&u->cache, space, pc, has_called);
		struct frame_state left = state;
		left.lowest_read = step_plainly(info, &sample->segments[0],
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

// Made-up CFI can climb for ever without reading the stack.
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

// Most walks need only these registers, and copying all would be a third of a
// short one.
static void start_cursor(struct cursor *c)
{
	const struct registers *regs = &c->memory.sample->regs;
	c->regs.known = regs->known;
	c->regs.values[c->arch->pc] = regs->values[c->arch->pc];
	c->regs.values[c->arch->sp] = regs->values[c->arch->sp];
	c->regs.values[c->arch->fp] = regs->values[c->arch->fp];
	c->has_called = c->sp_is_lower_bound = false;
}

// Fills `inner`, and sets `reused` and `complete`.
static void walk(struct unwinder *u, struct cursor *c, uint64_t unchanged_from)
{
	size_t most_frames = frames_that_fit(c->memory.sample);
	struct leftover leftover = { u->states.count, unchanged_from };
	start_cursor(c);
	u->inner.count = 0;
	u->stack.reused = 0;
	while (!walk_plainly(u, c, &leftover)) {
		if (!u->inner.count)
			c->regs = c->memory.sample->regs;
		struct frame_state state = state_of(c);
		if (rejoins(u, &leftover, &state))
			break;
		struct pc_info info = *pc_cache_find(
			&u->cache, c->space, c->regs.values[c->arch->pc],
			c->has_called);
		c->memory.lowest_read = UINT64_MAX;
		bool is_outermost = info.rule.kind == RULE_OUTERMOST;
		bool goes_on = !is_outermost && u->inner.count < most_frames &&
			       registers_has(&c->regs, c->arch->sp) &&
			       step_to_caller(c, &info);
		state.lowest_read = c->memory.lowest_read;
		vector_push(&u->inner, { info.frame, state });
		if (!goes_on) {
			u->stack.complete =
				is_outermost || info.may_be_outermost;
			return;
		}
	}
	u->stack.reused = leftover.frame_count;
}

// The child of clone() starts on an empty stack, in code whose CFI is the
// parent's. Register 0 holds the call's result on both architectures.
static bool is_new_thread(struct unwinder *u, const struct sample *sample)
{
	const struct unwound_frame *innermost = &u->inner.items[0].frame;
	unsigned result = u->cursor.arch->syscall_result;
	return registers_has(&sample->regs, result) &&
	       !sample->regs.values[result] && innermost->object &&
	       infer_thread_start(u->cache.decoder, innermost->object,
				  innermost->address);
}

static void join_frames(struct unwinder *u)
{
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
	c->tracks_all = c->wanted_more_registers = false;
	walk(u, c, unchanged_from);
	if (c->wanted_more_registers) {
		c->tracks_all = true;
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
