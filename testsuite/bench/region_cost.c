// usage: region_cost
// Prints the events and then, for each of several rounds, the nanoseconds of a
// start and stop of liberprof and those of two bare reads of a group of the
// same five events.
#include "burn.h"

#include <erprof.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ROUNDS 51
#define PAIRS 5000
#define EVENT_COUNT 5

static const struct events {
	const char *names;
	uint32_t type;
	uint64_t configs[EVENT_COUNT];
} hardware = { "cycles,insts,branch-misses,cache-references,cache-misses",
	       PERF_TYPE_HARDWARE,
	       { PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS,
		 PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_CACHE_REFERENCES,
		 PERF_COUNT_HW_CACHE_MISSES } },
  software = { "task-clock,cpu-clock,page-faults,minor-faults,major-faults",
	       PERF_TYPE_SOFTWARE,
	       { PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_CPU_CLOCK,
		 PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN,
		 PERF_COUNT_SW_PAGE_FAULTS_MAJ } };

static double time_bare_reads(const struct events *events)
{
	int fds[EVENT_COUNT];
	for (int i = 0; i < EVENT_COUNT; i++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = events->type,
			.config = events->configs[i],
			.read_format = PERF_FORMAT_GROUP |
				       PERF_FORMAT_TOTAL_TIME_ENABLED |
				       PERF_FORMAT_TOTAL_TIME_RUNNING,
			.disabled = i == 0,
			.exclude_kernel = 1,
			.exclude_hv = 1,
		};
		fds[i] = syscall(SYS_perf_event_open, &attr, 0, -1,
				 i ? fds[0] : -1, 0);
		CHECK(fds[i] >= 0);
	}
	CHECK(ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0) == 0);
	uint64_t values[3 + EVENT_COUNT];
	long long start_ns = CPU_NS();
	for (int i = 0; i < 2 * PAIRS; i++)
		CHECK(read(fds[0], values, sizeof(values)) > 0);
	long long spent_ns = CPU_NS() - start_ns;
	for (int i = 0; i < EVENT_COUNT; i++)
		close(fds[i]);
	return (double)spent_ns / PAIRS;
}

// Returns 0 unless all the events work.
static double time_library(const struct events *events)
{
	struct erprof_counters *counters = erprof_counters_open(events->names);
	long long start_ns = CPU_NS();
	for (int i = 0; i < PAIRS; i++) {
		erprof_counters_start(counters);
		erprof_counters_stop(counters);
	}
	long long spent_ns = CPU_NS() - start_ns;
	for (size_t i = 0; i < EVENT_COUNT; i++)
		spent_ns *= erprof_counters_works(counters, i);
	erprof_counters_close(counters);
	return (double)spent_ns / PAIRS;
}

int main(void)
{
	const struct events *events =
		time_library(&hardware) ? &hardware : &software;
	puts(events->names);
	for (int round = 0; round < ROUNDS; round++) {
		double library_ns = time_library(events);
		CHECK(library_ns > 0);
		printf("%f %f\n", library_ns, time_bare_reads(events));
	}
	return 0;
}
