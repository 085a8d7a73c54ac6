// collector/api/region.h: the inside of a struct erprof_counters.
#ifndef ERPROF_REGION_H
#define ERPROF_REGION_H

#include <linux/perf_event.h>
#include <pthread.h>

#include "collector/api/erprof.h"
#include "common/safe/perf/counter_plan.h"
#include "common/safe/perf/perf_refusal.h"

// How much an event's count and times grew. A `running_ns` of 0 means that it
// was not measured.
struct event_delta {
	uint64_t raw, enabled_ns, running_ns;
};

struct region_run {
	uint64_t elapsed_ns;
	struct event_delta deltas[MAX_COUNTERS]; // By event.
};

struct region_group {
	struct counter_group kernel;
	// A page for each member; NULL if they cannot be read from user space.
	struct perf_event_mmap_page *pages[MAX_COUNTERS];
	struct group_reading start, stop;
	// How each of those was come by.
	enum {
		READ_FAILED,
		READ_BY_USER, // Without its times.
		READ_BY_KERNEL
	} started, stopped;
};

struct erprof_counters {
	// The thread that opened the handle, in a page that a forked child
	// finds zeroed. A child or another thread must not read the counters,
	// since it would get wrong numbers.
	pthread_t *owner;
	bool is_running;
	uint64_t start_ns;
	uint64_t run_count;
	struct region_run last, total, best, worst, overhead;

	size_t event_count;
	struct {
		char name[MAX_COUNTER_NAME];
		const char *problem; // NULL if it works.
		char problem_text[PERF_REFUSAL_SIZE];
		bool counts_kernel, is_time;
	} events[MAX_COUNTERS];

	size_t group_count;
	struct region_group groups[MAX_COUNTER_ENTRIES];
};

#endif
