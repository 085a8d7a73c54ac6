// collector/preload/signal_stack.h: where the kernel puts our signal frames.
//
// A frame takes kilobytes that a thread's own stack may not have, so each
// thread gets an alternate stack. The program's own takes its place, if a frame
// fits. Call with all signals blocked. Async-signal-safe.
#ifndef ERPROF_SIGNAL_STACK_H
#define ERPROF_SIGNAL_STACK_H

#include <signal.h>
#include <stdbool.h>

struct signal_stack {
	stack_t ours;
	// What the program asked for, while ours is installed in its place.
	stack_t requested;
};

void signal_stack_init(void);
void signal_stack_install(struct signal_stack *stack);
void signal_stack_remove(const struct signal_stack *stack);

#endif
