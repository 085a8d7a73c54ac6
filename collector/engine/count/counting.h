// collector/engine/count/counting.h: a plan's counters, open on a process or a
// machine.
#ifndef ERPROF_COUNTING_H
#define ERPROF_COUNTING_H

#include "common/base/error.h"
#include "common/format/counts.h"
#include "common/safe/perf/counter_plan.h"

struct counting_request {
	pid_t pid; // Of a process held before its exec; -1 for the machine.
	bool is_attached; // The process runs already.
	bool starts_on_exec; // Otherwise counting_enable() starts it.
	bool per_cpu;
	bool new_processes; // Count the children that it starts, too.
};

// Adds the plan's counters to `counts`, which must have none yet.
void counting_describe(const struct counter_plan *plan, struct counts *counts);

struct counting;

// `counts` is what counting_describe() filled. It and `plan` must outlive the
// result.
struct error *counting_open(const struct counter_plan *plan,
			    struct counts *counts,
			    const struct counting_request *request,
			    struct counting **ret);
void counting_close(struct counting *counting); // Accepts NULL.
void counting_enable(struct counting *counting);

// Whether threads started so fast during an attach that some may be missing.
bool counting_may_miss_threads(const struct counting *counting);

// Adds an interval to the counts, with what was gained since the last one.
struct error *counting_read(struct counting *counting,
			    struct counts_interval interval);

#endif
