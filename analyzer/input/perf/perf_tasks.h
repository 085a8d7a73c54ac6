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
	// The records wait here to be sorted by time, because the file keeps
	// only those of each CPU in order.
	VECTOR(struct timed_record) pending;
	struct index_map sampled_pids;
	struct index_map latest_image; // By pid.
	// For each image, the previous one with the same pid, or INDEX_NONE.
	VECTOR(uint32_t) earlier_image;
	struct index_map name_by_tid; // Each thread's latest, in `names`.
	VECTOR(const char *) names;
	size_t inherited_mappings; // How many were copied at forks.
	// perf notes the address of one kernel symbol, such as _text, to show
	// where the kernel was loaded. NULL if it did not.
	const char *kernel_symbol;
	uint64_t kernel_symbol_address;
};

void perf_tasks_deinit(struct perf_tasks *tasks);

// Keeps a copy of the record if it is of a fork, a name or a mapping of code.
void perf_tasks_add(struct perf_tasks *tasks, struct experiment *experiment,
		    const struct perf_event_attr *attr,
		    struct kernel_record record);
void perf_tasks_add_sampled(struct perf_tasks *tasks, uint32_t pid);

// Adds the images to the experiment.
void perf_tasks_finish(struct perf_tasks *tasks, struct experiment *experiment,
		       enum arch arch);

// The image that a process had at a time. INDEX_NONE only if the pid was
// neither sampled nor named in any record.
uint32_t perf_tasks_image(const struct perf_tasks *tasks,
			  const struct experiment *experiment, uint32_t pid,
			  uint64_t time_ns);

#endif
