// collector/ring/sleeper.h: looking at a thread without waking it.
#ifndef ERPROF_SLEEPER_H
#define ERPROF_SLEEPER_H

#include "collector/ring/kernel_record.h"
#include "common/base/vector.h"

enum thread_state {
	STATE_GONE,
	STATE_HIDDEN,
	STATE_RUNNABLE,
	STATE_BLOCKED
};

struct glimpse {
	enum thread_state state;
	uint64_t sp, pc; // If it is blocked.
	// Since it started: the time spent waiting for a CPU, and how often it
	// got one. Both are 0 if the kernel keeps no such figures.
	uint64_t runnable_ns, turns;
};

struct glimpse sleeper_look(pid_t tid);

// Whether it is blocked, and has not run between the two.
bool sleeper_has_not_moved(const struct glimpse *before,
			   const struct glimpse *after);

// All zeros is an empty copy.
struct stack_copy {
	uint64_t low, top; // The mapping that the stack was in.
	uint64_t time_ns; // For the caller.
	VECTOR(uint8_t) bytes;
	struct kernel_sample sample;
};

// Copies the stack of a blocked thread. If it wakes meanwhile, the sample has
// only its PC.
void sleeper_copy_stack(pid_t tid, const struct glimpse *glimpse,
			struct stack_copy *copy);

#endif
