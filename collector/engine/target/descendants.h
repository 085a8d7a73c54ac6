// collector/engine/target/descendants.h: a process's descendants, found by
// looking at /proc.
//
// One that is orphaned before it is seen is missed. All zeros is a new
// descendants.
#ifndef ERPROF_DESCENDANTS_H
#define ERPROF_DESCENDANTS_H

#include "common/base/index_map.h"
#include "common/proc/process.h"

struct descendants {
	uint64_t newest_id; // Of any process or thread on the machine.
	bool had_changed;
	uint64_t search_due_ns;
	struct index_map known; // 1 or 0 for each process at the last look.
};

void descendants_deinit(struct descendants *descendants);

// Whether it is worth searching for new processes and threads.
bool descendants_should_search(struct descendants *descendants,
			       uint64_t now_ns);

// The descendants of `root_pid` that no earlier call gave.
struct id_list descendants_find_new(struct descendants *descendants,
				    pid_t root_pid);

#endif
