#include "analyzer/unwind/fiber.h"

#include "analyzer/object/code.h"

// Returns false if the prologue is not known, or puts the return address
// elsewhere.
static bool prologue_agrees(struct pc_cache *cache,
			    const struct unwound_frame *frame,
			    struct frame_rule cfi)
{
	struct prologue prologue = pc_cache_prologue(cache, frame);
	struct frame_rule rule = prologue.rule;
	if (rule.kind == RULE_NONE || (!prologue.is_exact && !frame->is_caller))
		return false;
	// CFI that is not simple was written with care, and cannot be compared.
	if (cfi.kind == RULE_GENERAL)
		return true;
	int64_t cfa_offset = rule.cfa_offset;
	if (rule.kind != cfi.kind) {
		if (prologue.fp_distance < 0)
			return false;
		cfa_offset += rule.kind == RULE_FROM_FP ? prologue.fp_distance
							: -prologue.fp_distance;
	}
	return cfa_offset == cfi.cfa_offset &&
	       rule.return_offset == cfi.return_offset;
}

bool fiber_confirms_planted(struct pc_cache *cache,
			    const struct unwound_frame *callee)
{
	return callee->object &&
	       prologue_agrees(
		       cache, callee,
		       object_frame_rule(callee->object, callee->address));
}

// Returns whether the function has made a call without a frame. If it had been
// called itself, it would have had to align the stack or to save the link
// register first. A function that has moved to another stack is the first on
// that one.
static bool calls_without_frame(struct pc_cache *cache,
				const struct unwound_frame *frame)
{
	if (!frame->is_caller)
		return false;
	struct prologue prologue = pc_cache_prologue(cache, frame);
	struct frame_rule rule = prologue.rule;
	return prologue.is_exact &&
	       (prologue.has_switched_stacks ||
		(rule.kind == RULE_FROM_SP &&
		 (!rule.return_offset || rule.cfa_offset <= 8)));
}

// Returns whether the sample covers the slot of the return address, and that
// holds no address of code. The collector drops such a word; perf keeps it, and
// it is mostly 0.
static bool has_empty_slot(struct frame_rule rule, uint64_t sp, uint64_t fp,
			   struct stack_memory *memory)
{
	uint64_t base = rule.kind == RULE_FROM_SP ? sp : fp, word = 0;
	if ((rule.kind != RULE_FROM_SP && rule.kind != RULE_FROM_FP) ||
	    !rule.return_offset || base == STACK_WORD_UNKNOWN)
		return false;
	enum word_status status = stack_read(
		memory, base + rule.cfa_offset + rule.return_offset, &word);
	return status == WORD_DROPPED || (status == WORD_KNOWN && !word);
}

bool fiber_starts_in(struct pc_cache *cache, const struct pc_info *info,
		     uint64_t sp, uint64_t fp, struct stack_memory *memory)
{
	const struct unwound_frame *frame = &info->frame;
	if (!frame->object ||
	    !object_code(frame->object, frame->address).size ||
	    object_is_go(frame->object))
		return false;
	bool lacks_address = false;
	if (info->method == METHOD_CFI)
		lacks_address = has_empty_slot(info->rule, sp, fp, memory) &&
				prologue_agrees(cache, frame, info->rule);
	else if (info->method == METHOD_INFERRED)
		lacks_address =
			calls_without_frame(cache, frame) ||
			has_empty_slot(pc_cache_prologue(cache, frame).rule, sp,
				       fp, memory);
	return lacks_address && pc_cache_never_returns(cache, frame);
}

static bool returns_to_outermost(struct pc_cache *cache,
				 const struct address_space *space,
				 uint64_t word)
{
	uint64_t pc = word & ~space->signature_mask;
	struct code_mapping mapping;
	if (word == STACK_WORD_UNKNOWN ||
	    !space->find(space->context, pc, &mapping))
		return false;
	// The trampolines of other fibers are outermost too, but not callers.
	const struct pc_info *info = pc_cache_find(cache, space, pc, true);
	return info->rule.kind == RULE_OUTERMOST && info->frame.is_caller;
}

bool thread_starts_above(struct pc_cache *cache,
			 const struct address_space *space,
			 const struct sample *sample, uint64_t sp)
{
	for (size_t i = 0; i < sample->segment_count; i++) {
		const struct stack_segment *segment = &sample->segments[i];
		uint64_t first = (sp - segment->address) / 8;
		for (size_t end = segment->word_count; end > first; end--)
			if (returns_to_outermost(cache, space,
						 segment->words[end - 1]))
				return true;
	}
	return false;
}
