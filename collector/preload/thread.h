// collector/preload/thread.h: what we keep for each sampled thread.
//
// When a thread ends, the next new one takes over its stacks, its streams and
// its shadow (the encoder's copy of the last stack), so a short thread costs
// little time and little disk.
//
// Call with all signals blocked; `mask` is the one to be restored afterwards.
// Async-signal-safe.
#ifndef ERPROF_THREAD_H
#define ERPROF_THREAD_H

#include "collector/preload/capture.h"
#include "collector/preload/clock/cpu_clock.h"
#include "collector/preload/clock/sample_cost.h"
#include "collector/preload/code_map.h"
#include "collector/preload/counters.h"
#include "collector/preload/signal_stack.h"
#include "collector/preload/signals.h"
#include "common/safe/macros.h"
#include "common/safe/recording/recording.h"

// Totals are written this often, so those of a killed process are at most this
// old.
#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

// From pthread_create() to the new thread.
struct thread_launch {
	void *routine, *argument;
	size_t stack_size;
	uint64_t hidden_mask; // Signals that the creator only seems to block.
	unsigned state; // A futex.
};

struct thread {
	unsigned slot;
	pid_t tid;
	uint64_t start_time_ns, start_cpu_ns;
	uint64_t totals_due_ns;
	unsigned destructor_rounds;
	struct thread_launch launch;

	struct thread_signals signals;
	struct signal_stack signal_stack;
	struct cpu_clock clock;
	struct sample_cost cost;

	struct stream meta, samples;
	struct sample_encoder encoder;
	struct thread_stack stack;
	struct sample sample;
	struct counters counters;
	struct code_map code;
	struct tracer *tracer; // NULL until it traces an event.
};

// NULL in a thread that is not sampled. Signals need not be blocked.
struct thread *thread_current(void);

// The same, even in the child of a fork that is not recorded.
struct thread *thread_before_fork(void);

// The calling thread, which starts being sampled if it was not. The bounds of
// such a thread's stack are unknown, so it is copied like a coroutine's.
struct thread *thread_current_or_adopt(uint64_t *mask);

// A thread starts in three steps. Any thread may take the first two. The last
// is its own, after it has set `stack`.
struct thread *thread_reserve(void); // NULL if there are too many.
void thread_open_events(struct thread *thread, pid_t tid);
void thread_attach(struct thread *thread, uint64_t *mask);

void thread_unreserve(struct thread *thread);

struct thread *threads_start_first(uint64_t *mask);
void threads_restart_after_fork(uint64_t *mask);

// Whether every thread has moved to this signal.
bool threads_all_use(int signal);

// Silences the thread's events around an exec.
void thread_enable_events(struct thread *thread, bool enable);

void threads_enable_all_events(void);

// Stops every thread's events for good. The process must be inactive already.
void threads_silence_all(void);

// Writes the totals of `subject` through the stream of `self`.
void thread_record_totals(struct thread *self, const struct thread *subject,
			  enum thread_flags flags);
void threads_record_all(struct thread *self);

// The top of the stack that samples are taken on.
static inline void *thread_work_stack(struct thread *thread)
{
	return thread;
}

#endif
