#include "collector/preload/signal_stack.h"

#include <sys/auxv.h>

#include "collector/preload/signals.h"
#include "common/safe/raw_syscall.h"

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

enum {
	// The size of a signal frame on kernels without AT_MINSIGSTKSZ.
	LARGEST_OLD_FRAME = 5120,
	// The bytes of stack that our handler uses before it moves to its work
	// stack.
	HANDLER_USE = 256,
	// If the program's alternate stack holds fewer signal frames than this,
	// a sample taken during one of its handlers might overflow it.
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
	stack->requested = installed_stack();
	if ((stack->requested.ss_flags & SS_DISABLE) ||
	    stack->requested.ss_size < frame_size + HANDLER_USE)
		raw_syscall(SYS_sigaltstack, &stack->ours, NULL);
	else if (stack->requested.ss_size < frame_size * ROOMY_FRAMES)
		signals_keep_off_alternate_stacks();
}

void signal_stack_remove(const struct signal_stack *stack)
{
	if (installed_stack().ss_sp == stack->ours.ss_sp)
		raw_syscall(SYS_sigaltstack,
			    &(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}
