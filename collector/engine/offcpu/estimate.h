// collector/engine/offcpu/estimate.h: a thread's waits, from snapshots alone.
//
// This serves where perf events are denied, so that there are no records of
// context switches. Blocked time is sampled: the time since the last snapshot
// goes to the sleep that this one finds. Runnable time is the scheduler's own
// figure. Both are placed in time to within the gap between two snapshots.
#ifndef ERPROF_ESTIMATE_H
#define ERPROF_ESTIMATE_H

#include "collector/engine/offcpu/snapshot.h"
#include "collector/engine/offcpu/wait.h"
#include "collector/engine/target/usage.h"

// It starts as zeros.
struct wait_estimate {
	struct blocked_account account;
	struct wait sleep; // The part of the present sleep not yet given out.
	uint64_t placed_ns; // The end of the last wait.
	// The thread's switches whose waits for a CPU have been given out.
	struct switch_counts explained;
};

// Adds to `waits` those that ended between two snapshots. `switches` are the
// thread's totals, which are needed only if its runnable time has grown.
void estimate_take(struct wait_estimate *estimate,
		   const struct snapshot *before, const struct snapshot *now,
		   struct switch_counts switches, struct wait_list *waits);

// Adds to `waits` the present sleep so far.
void estimate_flush(struct wait_estimate *estimate, struct wait_list *waits);

#endif
