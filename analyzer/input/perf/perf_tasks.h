// analyzer/input/perf/perf_tasks.h: perf's records of forks, execs and
// mappings, made into images.
#ifndef ERPROF_PERF_TASKS_H
#define ERPROF_PERF_TASKS_H

#include "analyzer/input/perf/perf_header.h"

enum {
	// As a mapping's `file_mtime_ns`, this matches no file. It keeps the
	// analyzer from using a binary that cannot be the one that was mapped.
	MTIME_OF_NO_FILE = 1
};

// All zeros is empty.
struct perf_tasks {
	// Each CPU's records are in order, but not the file's as a whole.
	VECTOR(struct timed_record) pending;
	struct index_map sampled_pids;
	struct index_map latest_image; // By pid.
	VECTOR(uint32_t) earlier_image; // By image: the one before of its pid.
	struct index_map name_by_tid; // The latest, in `names`.
	VECTOR(const char *) names;
	size_t inherited_mappings;
	// The symbol by which perf placed the kernel; NULL if it did not.
	const char *kernel_symbol;
	uint64_t kernel_symbol_address;
};

void perf_tasks_deinit(struct perf_tasks *tasks);

// Keeps a copy of the record if it concerns tasks.
void perf_tasks_add(struct perf_tasks *tasks, struct experiment *experiment,
		    const struct perf_event_attr *attr,
		    struct kernel_record record);
void perf_tasks_add_sampled(struct perf_tasks *tasks, uint32_t pid);

// Adds the images to the experiment.
void perf_tasks_finish(struct perf_tasks *tasks, struct experiment *experiment,
		       enum arch arch);

// INDEX_NONE only for a pid that had no sample.
uint32_t perf_tasks_image(const struct perf_tasks *tasks,
			  const struct experiment *experiment, uint32_t pid,
			  uint64_t time_ns);

#endif
