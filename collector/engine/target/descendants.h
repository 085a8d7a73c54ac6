// collector/engine/target/descendants.h: finding a process's descendants by
// searching /proc.
//
// A process that is orphaned before a search sees it is found only if it
// records into the experiment.
#ifndef ERPROF_DESCENDANTS_H
#define ERPROF_DESCENDANTS_H

#include "common/base/index_map.h"
#include "common/proc/process.h"

// All zeros is the state before the first search.
struct descendants {
	// If the caller sets this, a process that records into this experiment
	// counts as a descendant.
	const char *experiment_path;
	// The id that the kernel gave out last, to any task.
	uint64_t newest_id;
	// The previous call found that `newest_id` had changed.
	bool had_changed;
	uint64_t search_due_ns;
	// For each process at the last search: 1 if it is a descendant, or else
	// 0.
	struct index_map known;
};

void descendants_deinit(struct descendants *descendants);

// Whether it is worth searching for new processes and threads.
bool descendants_should_search(struct descendants *descendants,
			       uint64_t now_ns);

// The descendants of `root_pid` that no earlier call gave.
struct id_list descendants_find_new(struct descendants *descendants,
				    pid_t root_pid);

#endif
