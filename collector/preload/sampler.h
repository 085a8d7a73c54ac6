// collector/preload/sampler.h: what one of our signals does.
#ifndef ERPROF_SAMPLER_H
#define ERPROF_SAMPLER_H

#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

struct thread;

// All signals are blocked. It moves to the thread's work stack at once, so it
// needs next to nothing of the stack that it is called on. Async-signal-safe.
void sampler_run(struct thread *thread, const siginfo_t *info,
		 ucontext_t *context);

// Lends that stack, while all signals are blocked.
void sampler_call_on_work_stack(struct thread *thread,
				void (*function)(struct thread *, void *),
				void *context);

#endif
