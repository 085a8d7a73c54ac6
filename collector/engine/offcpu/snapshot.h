// collector/engine/offcpu/snapshot.h: reading a thread's state and stack
// without waking it.
#ifndef ERPROF_SNAPSHOT_H
#define ERPROF_SNAPSHOT_H

#include "common/base/buffer.h"
#include "common/perf/kernel_sample.h"

enum thread_state {
	STATE_GONE,
	STATE_RUNNABLE,
	STATE_BLOCKED
};

struct snapshot {
	enum thread_state state;
	bool is_denied; // /proc refuses to show its registers and stack.
	uint64_t sp, pc; // If it is blocked, and not denied.
	uint64_t time_ns, end_ns; // Before and after /proc was read.
	// From /proc/TID/schedstat: the time that the thread has spent on a
	// CPU, the time spent waiting for one, and how often it got one. All
	// are 0 if the kernel keeps no such figures.
	uint64_t running_ns, runnable_ns, timeslices;
};

struct snapshot snapshot_take(pid_t tid);

// Whether the thread is blocked in both snapshots, and did not run in between.
bool snapshot_is_same_wait(const struct snapshot *before,
			   const struct snapshot *after);

// The blocked time that has been charged to one thread. It starts as zeros.
struct blocked_account {
	struct snapshot first;
	uint64_t charged_ns; // Since the snapshot `first`.
};

// Returns how much of `ns` may be charged to a thread that is seen blocked.
//
// On a busy machine `collect` tends to get a CPU just when the thread gives one
// up, and so sees it blocked too often. The kernel says how long the thread
// ran, and how long it waited for a CPU. It cannot have been blocked for more
// than the rest of the time, so that is the limit. It is only an upper limit,
// because the rest also includes time that a hypervisor stole.
uint64_t blocked_account_charge(struct blocked_account *account,
				const struct snapshot *now, uint64_t ns);

// All zeros is an empty copy.
struct stack_copy {
	uint64_t low, top; // The mapping that the stack was in.
	struct buffer bytes;
	struct kernel_sample sample;
};

// Copies the stack of a blocked thread. If the thread runs meanwhile, the
// sample has only its PC. `*maps` is the text of /proc/PID/maps, which is read
// if it is needed and still NULL. The threads of a process share it, because it
// is too long to read for each.
void snapshot_copy_stack(pid_t tid, const struct snapshot *snapshot,
			 char **maps, struct stack_copy *copy);

#endif
