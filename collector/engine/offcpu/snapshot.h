// collector/engine/offcpu/snapshot.h: looking at a thread without waking it.
#ifndef ERPROF_SNAPSHOT_H
#define ERPROF_SNAPSHOT_H

#include "common/base/buffer.h"
#include "common/perf/kernel_sample.h"

enum thread_state {
	STATE_GONE,
	STATE_DENIED,
	STATE_RUNNABLE,
	STATE_BLOCKED
};

struct snapshot {
	enum thread_state state;
	uint64_t sp, pc; // If it is blocked.
	uint64_t time_ns;
	// Since it started: the time spent on a CPU and waiting for one, and
	// how often it got one. All are 0 if the kernel keeps no such figures.
	uint64_t running_ns, runnable_ns, timeslices;
};

struct snapshot snapshot_take(pid_t tid);

// Whether it is blocked, and has not run between the two.
bool snapshot_is_same_wait(const struct snapshot *before,
			   const struct snapshot *after);

// All zeros is a new account.
struct blocked_account {
	struct snapshot first;
	uint64_t charged_ns; // Since then.
};

// How much of `ns` may be charged to a thread that is seen blocked.
//
// On a busy machine we tend to get a CPU just when the thread gives one up, and
// so see it blocked too often. It cannot have been blocked for longer than it
// neither ran nor waited to. It may have been for less, as a host steals time.
uint64_t blocked_account_charge(struct blocked_account *account,
				const struct snapshot *now, uint64_t ns);

// All zeros is an empty copy.
struct stack_copy {
	uint64_t low, top; // The mapping that the stack was in.
	uint64_t time_ns; // For the caller.
	struct buffer bytes;
	struct kernel_sample sample;
};

// Copies the stack of a blocked thread. If it runs meanwhile, the sample has
// only its PC. `*maps` is the text of the process's maps, read when it is NULL
// and needed: with many threads it is too long to read for each.
void snapshot_copy_stack(pid_t tid, const struct snapshot *snapshot,
			 char **maps, struct stack_copy *copy);

#endif
