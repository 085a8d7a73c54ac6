// analyzer/profile/timeline.h: when each thread of a --wall run waited and ran.
//
// A sample of waiting says which stretch of time it lay in. The time that a
// thread's waits leave free is the time that it ran, and its CPU samples are
// laid end to end into that. So no range of a thread's time holds more than its
// own length. All times here count from the start of the run.
#ifndef ERPROF_TIMELINE_H
#define ERPROF_TIMELINE_H

#include "analyzer/profile/profile.h"

struct time_span {
	uint64_t start_ns, end_ns; // The end is not included.
};

// Time that a thread was off the CPU, spread evenly over a span.
struct recorded_wait {
	uint32_t thread;
	uint32_t stack; // STACK_TRUNCATED if none was recorded.
	struct time_span span;
	uint64_t blocked_ns, runnable_ns;
	uint64_t sleep_ns; // The length of the sleep; 0 for a preemption.
};

struct curve_point {
	uint64_t time_ns, running_ns;
};

// How long a thread has been running, as a function of the time.
struct run_curve {
	VECTOR(struct curve_point) points;
};

// All zeros is the timeline of a profile without waits.
struct timeline {
	VECTOR(struct recorded_wait) waits;
	VECTOR(struct run_curve) curves; // One for each thread.
	// One for each logged sample; an empty span unless it has CPU time.
	VECTOR(struct time_span) sample_spans;
};

// Gives each wait a stack, and each CPU sample a span. Call it once the
// samples have their final weights.
void timeline_build(struct profile *profile);
void timeline_deinit(struct timeline *timeline);

uint64_t timeline_running_ns(const struct timeline *timeline, uint32_t thread,
			     uint64_t time_ns);

#endif
