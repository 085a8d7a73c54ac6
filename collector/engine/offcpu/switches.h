// collector/engine/offcpu/switches.h: a thread's waits, from the kernel's
// records of its context switches.
//
// The records say exactly when the thread left a CPU, whether it slept or was
// preempted, and when it got a CPU again. They do not say when a sleeper was
// woken. That follows from the scheduler's total of the thread's waits for a
// CPU: what preemptions do not explain of it came at the ends of sleeps.
#ifndef ERPROF_SWITCHES_H
#define ERPROF_SWITCHES_H

#include "collector/engine/offcpu/snapshot.h"
#include "collector/engine/offcpu/wait.h"

enum switch_kind {
	SWITCH_IN,
	SWITCH_SLEEP,
	SWITCH_PREEMPT
};

struct context_switch {
	uint64_t time_ns;
	enum switch_kind kind;
};

// All zeros is a thread that is running.
struct switch_history {
	VECTOR(struct context_switch) queue; // The caller adds, in order.
	struct context_switch last; // The last one taken from the queue.
	uint64_t given_ns; // The present wait has been given out up to here.
	// When the present sleep was last seen in /proc; 0 if it never was.
	uint64_t seen_ns;
	// How much of the scheduler's total of runnable time is accounted for.
	uint64_t explained_ns;
};

// Adds to `waits` those that had ended by the time of the snapshot.
void switches_take(struct switch_history *history, const struct snapshot *now,
		   struct wait_list *waits);

// After switches_take() with a snapshot of a blocked thread, marks the present
// sleep as the one whose stack the caller holds. Returns false if the snapshot
// may be of another sleep.
bool switches_see_sleep(struct switch_history *history,
			const struct snapshot *now, uint64_t watched_since_ns);

// Adds to `waits` the present wait, if there is one, as far as `time_ns`.
void switches_flush(struct switch_history *history, uint64_t time_ns,
		    struct wait_list *waits);

#endif
