// collector/engine/offcpu/wait.h: a stretch of one thread's time off the CPU.
#ifndef ERPROF_WAIT_H
#define ERPROF_WAIT_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/vector.h"

// One wait, a part of a long one, or the sum of several short ones. In the last
// case the two times add up to less than the stretch.
struct wait {
	uint64_t start_ns, end_ns;
	uint64_t blocked_ns, runnable_ns;
	// How long the thread slept, or 0 if it was preempted.
	uint64_t sleep_ns;
	// It belongs to the stack that was last copied from the thread.
	bool has_stack;
};

DEFINE_VECTOR(wait_list, struct wait);

#endif
