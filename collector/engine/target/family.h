// collector/engine/target/family.h: a process's descendants, found by looking
// at /proc.
//
// One that is orphaned before it is seen is missed. All zeros is a new family.
#ifndef ERPROF_FAMILY_H
#define ERPROF_FAMILY_H

#include "common/base/index_map.h"
#include "common/proc/process.h"

struct family {
	uint64_t newest_id; // Of any process or thread on the machine.
	bool had_changed;
	uint64_t search_due_ns;
	struct index_map
		membership; // 1 or 0 for each process at the last look.
};

void family_deinit(struct family *family);

// Whether it is worth searching for new processes and threads.
bool family_may_have_grown(struct family *family, uint64_t now_ns);

// The descendants of `founder` that no earlier call gave.
struct id_list family_find_new(struct family *family, pid_t founder);

#endif
