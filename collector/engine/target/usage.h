// collector/engine/target/usage.h: what getrusage() would say of another
// process, put together from /proc.
#ifndef ERPROF_TARGET_USAGE_H
#define ERPROF_TARGET_USAGE_H

#include <sys/types.h>

#include "common/safe/recording/meta.h"

// Updates the times and the faults. The times never decrease. Returns false,
// with nothing changed, once the process has been reaped.
bool usage_read_times(pid_t pid, struct usage_record *usage);

// The peak memory, and the blocks in and out, where they can be read.
void usage_read_memory_and_io(pid_t pid, struct usage_record *usage);

struct switch_counts {
	uint64_t voluntary, involuntary;
};

// Adds one thread's context switches since `*seen` to `usage`.
void usage_add_switches(pid_t pid, pid_t tid, struct switch_counts *seen,
			struct usage_record *usage);

#endif
