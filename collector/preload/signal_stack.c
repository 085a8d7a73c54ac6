#include "collector/preload/signal_stack.h"

#include <sys/auxv.h>

#include "collector/preload/next.h"
#include "collector/preload/process.h"
#include "collector/preload/thread.h"
#include "common/safe/raw_syscall.h"

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

enum {
	// For kernels that do not say.
	LARGEST_OLD_FRAME = 5120,
	// What our handler uses before it moves to its work stack.
	HANDLER_USE = 256,
	// A stack below this many frames has none to spare under a handler.
	ROOMY_FRAMES = 8,
};

static size_t frame_size;

void signal_stack_init(void)
{
	frame_size = getauxval(AT_MINSIGSTKSZ);
	if (!frame_size)
		frame_size = LARGEST_OLD_FRAME;
}

static stack_t installed_stack(void)
{
	stack_t installed = { .ss_flags = SS_DISABLE };
	raw_syscall(SYS_sigaltstack, NULL, &installed);
	return installed;
}

void signal_stack_install(struct signal_stack *stack)
{
	stack->shown = installed_stack();
	if ((stack->shown.ss_flags & SS_DISABLE) ||
	    stack->shown.ss_size < frame_size + HANDLER_USE)
		raw_syscall(SYS_sigaltstack, &stack->ours, NULL);
	else if (stack->shown.ss_size < frame_size * ROOMY_FRAMES)
		signals_keep_off_alternate_stacks();
}

void signal_stack_remove(const struct signal_stack *stack)
{
	if (installed_stack().ss_sp == stack->ours.ss_sp)
		raw_syscall(SYS_sigaltstack,
			    &(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

EXPORT int sigaltstack(const stack_t *restrict wanted, stack_t *restrict old)
{
	struct thread *thread = thread_current();
	if (!thread)
		return NEXT(sigaltstack)(wanted, old);

	AUTO(signals_restore) uint64_t mask = signals_block_all();
	struct signal_stack *stack = &thread->signal_stack;
	int result = NEXT(sigaltstack)(wanted, old);
	if (result == 0 && old && old->ss_sp == stack->ours.ss_sp) {
		int running_on_it = old->ss_flags & SS_ONSTACK;
		*old = stack->shown;
		if (!(old->ss_flags & SS_DISABLE))
			old->ss_flags |= running_on_it;
	}
	if (result == 0 && wanted && process_is_ours())
		signal_stack_install(stack);
	return result;
}
