// collector/run/count.h: `collect --count`, from start to finish.
#ifndef ERPROF_COUNT_H
#define ERPROF_COUNT_H

#include "collector/launch/launch.h"
#include "collector/store/destination.h"
#include "common/safe/perf/counter_plan.h"
#include "hwctables/lookup/counters.h"

struct count_options {
	bool per_cpu, system_wide;
	uint64_t interval_ms, repeat; // 0 unless given.
};

// All that is decided before counting starts.
struct count_plan {
	struct launch_request target;
	struct destination_request destination;
	struct count_options options;
	const struct descriptor *descriptor; // For -t and -F.
	const struct study_list *studies;
	struct catalog *catalog; // For the studies; NULL if there are none.
	struct counter_list list;
	struct counter_plan groups; // Of the entries of `list`.
};

// Reports its own errors, and returns the wait status for `collect` to end
// with.
int count_run(const struct count_plan *plan);

#endif
