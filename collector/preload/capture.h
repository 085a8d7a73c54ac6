// collector/preload/capture.h: the registers and stacks of an interrupted
// thread.
//
// Async-signal-safe.
#ifndef ERPROF_CAPTURE_H
#define ERPROF_CAPTURE_H

#include <ucontext.h>

#include "common/safe/recording/sample.h"

struct thread_stack {
	uint64_t low, top; // Equal if they are not known.
	uint64_t readable_from; // Up to `top`, this has been seen to be mapped.
	uint64_t *copy; // Of a coroutine's stack; mapped when first needed.
};

void thread_stack_set(struct thread_stack *stack, uint64_t top, uint64_t size);

// The sample borrows live memory, so it must be encoded before the handler
// ends.
void capture(struct thread_stack *stack, const ucontext_t *context,
	     struct sample *sample);

#endif
