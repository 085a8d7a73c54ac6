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
	struct site_cache cache;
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
	site_cache_init(&unwinder->cache);
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	site_cache_deinit(&unwinder->cache);
	vector_deinit(&unwinder->inner);
	vector_deinit(&unwinder->frames);
	vector_deinit(&unwinder->states);
	free(unwinder);
}

static inline struct frame_state state_of(const struct cursor *c)
{
	enum arch arch = c->space->arch;
	const struct registers *regs = &c->regs;
	uint64_t usual = 1ULL << arch_pc(arch) | 1ULL << arch_sp(arch) |
			 1ULL << arch_fp(arch);
	bool is_all = c->has_called && !c->sp_is_lower_bound &&
		      !(regs->known & ~usual);
	return (struct frame_state){
		.pc = is_all ? regs->values[arch_pc(arch)] : 0,
		.sp = regs->values[arch_sp(arch)],
		.fp = registers_has(regs, arch_fp(arch))
			      ? regs->values[arch_fp(arch)]
			      : STACK_WORD_UNKNOWN,
		.lowest_read = UINT64_MAX,
	};
}

// Drops the previous walk's frames that lie inside `state`. True if the next
// one is that state, and its walk still holds.
static inline bool rejoins(const struct unwinder *u, size_t *kept,
			   const struct frame_state *state,
			   uint64_t unchanged_from)
{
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

// Fills `inner`, and sets `reused` and `complete`.
static void walk(struct unwinder *u, struct cursor *c, uint64_t unchanged_from)
{
	enum arch arch = c->space->arch;
	size_t kept = u->states.count;
	u->inner.count = 0;
	u->stack.reused = 0;
	for (;;) {
		struct frame_state state = state_of(c);
		if (rejoins(u, &kept, &state, unchanged_from)) {
			u->stack.reused = kept;
			return;
		}
		struct site site = *site_find(&u->cache, c->space,
					      c->regs.values[arch_pc(arch)],
					      c->has_called);
		c->memory.lowest_read = UINT64_MAX;
		bool is_outermost = site.rule.kind == RULE_OUTERMOST;
		bool goes_on = !is_outermost &&
			       registers_has(&c->regs, arch_sp(arch)) &&
			       step_to_caller(c, &site);
		state.lowest_read = c->memory.lowest_read;
		vector_push(&u->inner, { site.frame, state });
		if (!goes_on) {
			u->stack.complete =
				is_outermost || site.may_be_outermost;
			return;
		}
	}
}

// The child of clone() starts on an empty stack, in code whose CFI is the
// parent's. Register 0 holds the call's result on both architectures.
static bool is_new_thread(struct unwinder *u, const struct sample *sample)
{
	const struct unwound_frame *innermost = &u->inner.items[0].frame;
	return registers_has(&sample->regs, 0) && !sample->regs.values[0] &&
	       innermost->object &&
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
	if (!registers_has(&sample->regs, arch_pc(space->arch))) {
		u->states.count = 0;
		u->stack = (struct unwound_stack){ 0 };
		return &u->stack;
	}

	struct cursor cursor = { .space = space,
				 .cache = &u->cache,
				 .memory.sample = sample,
				 .regs = sample->regs };
	walk(u, &cursor, unchanged_from);
	if (cursor.wanted_more_registers) {
		cursor.regs = sample->regs;
		cursor.has_called = cursor.sp_is_lower_bound = false;
		cursor.tracks_all = true;
		u->stack_top = 0;
		walk(u, &cursor, UINT64_MAX);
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
