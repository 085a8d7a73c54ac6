#include "collector/preload/capture.h"

#include "collector/preload/support/own_memory.h"
#include "common/arch/host.h"
#include "common/safe/macros.h"
#include "common/safe/raw_syscall.h"

// We cannot know where a coroutine's stack ends, so we copy up to
// COROUTINE_BYTES, or less if an unreadable page comes first. The end is
// rounded to COROUTINE_STEP, so that successive samples cover the same
// addresses and differ little.
enum {
	COROUTINE_BYTES = 256 << 10,
	COROUTINE_STEP = 32 << 10
};

void thread_stack_set(struct thread_stack *stack, uint64_t top, uint64_t size)
{
	stack->top = stack->readable_from = ALIGN_DOWN(top, 8);
	stack->low = stack->top - MIN(size, stack->top);
}

static void add_segment(struct sample *sample, uint64_t address,
			const uint64_t *words, size_t size)
{
	if (size / 8 > MAX_SEGMENT_WORDS)
		sample->flags |= SAMPLE_CUT;
	sample->segments[sample->segment_count++] =
		(struct stack_segment){ address, words,
					MIN(size / 8, MAX_SEGMENT_WORDS), 0 };
}

// Returns the lowest address, down to `address`, from which the thread's stack
// can be read. The stack's bounds are only estimates, and SP may be in a guard
// page, so each page is tested the first time that the stack reaches it.
static uint64_t probe_down_to(struct thread_stack *stack, uint64_t address)
{
	while (stack->readable_from > address &&
	       memory_is_readable(stack->readable_from - 1))
		stack->readable_from =
			ALIGN_DOWN(stack->readable_from - 1, SMALLEST_PAGE);
	return MAX(address, stack->readable_from);
}

static void copy_coroutine_stack(struct thread_stack *stack, uint64_t sp,
				 struct sample *sample)
{
	if (!stack->copy)
		stack->copy = raw_allocate(COROUTINE_BYTES + HOST_RED_ZONE);
	if (!stack->copy)
		return;
	uint64_t start = memory_is_readable(sp - HOST_RED_ZONE)
				 ? sp - HOST_RED_ZONE
				 : sp;
	size_t wanted =
		ALIGN_DOWN(sp + COROUTINE_BYTES, COROUTINE_STEP) - start;
	size_t size = memory_read(start, stack->copy, wanted);
	if (size == wanted)
		sample->flags |= SAMPLE_CUT;
	add_segment(sample, start, stack->copy, size);
}

// Adds the stack that `sp` is in to the sample. The thread's own stack is read
// in place. Any other is taken for a coroutine's, and is copied with care.
static void capture_stack(struct thread_stack *stack, uint64_t sp,
			  struct sample *sample)
{
	if (sp >= stack->low && sp < stack->top) {
		uint64_t start = probe_down_to(stack, sp - HOST_RED_ZONE);
		// After a stack overflow, SP is a little below the readable
		// part. That is still the thread's own stack.
		if (start <= sp || !memory_is_readable(sp)) {
			add_segment(sample, start, (const uint64_t *)start,
				    stack->top - start);
			return;
		}
	}
	copy_coroutine_stack(stack, sp, sample);
}

// Returns the stack pointer from before the thread entered its alternate signal
// stack, or 0. The kernel saved it in the outermost signal frame on that stack.
// We search for the frame from the top down, and know it by its uc_stack
// member, which describes the alternate stack itself.
static uint64_t find_interrupted_sp(const stack_t *alternate, uint64_t sp)
{
	uint64_t low = (uint64_t)alternate->ss_sp;
	uint64_t at = ALIGN_DOWN(low + alternate->ss_size, 8) -
		      offsetof(ucontext_t, uc_mcontext) - sizeof(mcontext_t);
	for (; at >= sp; at -= 8) {
		const ucontext_t *frame = (const ucontext_t *)at;
		if (frame->uc_stack.ss_sp == alternate->ss_sp &&
		    frame->uc_stack.ss_size == alternate->ss_size)
			return host_context_sp(frame);
	}
	return 0;
}

void capture(struct thread_stack *stack, const ucontext_t *context,
	     struct sample *sample)
{
	host_context_registers(context, &sample->regs);
	sample->segment_count = 0;
	sample->flags = 0;

	uint64_t sp = ALIGN_DOWN(host_context_sp(context), 8);
	const stack_t *alternate = &context->uc_stack;
	uint64_t low = ALIGN_UP((uint64_t)alternate->ss_sp, 8);
	uint64_t top =
		ALIGN_DOWN((uint64_t)alternate->ss_sp + alternate->ss_size, 8);
	if (sp < low || sp >= top) {
		capture_stack(stack, sp, sample);
		return;
	}

	// One of the program's handlers is running on the alternate stack, so
	// the sample needs both stacks. The thread's own comes first, as in
	// every other sample, since the encoder compares it with the previous
	// sample's first segment.
	uint64_t interrupted_sp = find_interrupted_sp(alternate, sp);
	if (interrupted_sp)
		capture_stack(stack, ALIGN_DOWN(interrupted_sp, 8), sample);
	uint64_t start = MAX(low, sp - HOST_RED_ZONE);
	add_segment(sample, start, (const uint64_t *)start, top - start);
}
