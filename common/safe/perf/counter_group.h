// common/safe/perf/counter_group.h: counters that the kernel runs and reads as
// one.
//
// For `collect --count` and liberprof: nothing here allocates or prints.
#ifndef ERPROF_COUNTER_GROUP_H
#define ERPROF_COUNTER_GROUP_H

#include <errno.h>
#include <sys/types.h>

#include "common/safe/descriptor/descriptor.h"
#include "common/safe/raw_syscall.h"

enum counter_start {
	START_NOW,
	START_ON_EXEC,
	START_ON_ENABLE,
};

struct counter_target {
	pid_t tid; // 0 for the caller; -1 for whatever runs on `cpu`.
	int cpu; // -1 for any.
	enum counter_start start;
	bool new_threads, new_processes; // Whether these are counted too.
	bool user_reads; // Ask that the counters be readable without the
			 // kernel.
};

struct counter_group {
	size_t count;
	int fds[MAX_COUNTERS]; // The first leads.
	uint32_t tags[MAX_COUNTERS];
};

// The kernel's layout. All are totals since the group was opened.
struct group_reading {
	uint64_t count, enabled_ns, running_ns;
	uint64_t values[MAX_COUNTERS];
};

// `members` has a bit for each of the entries to open. Returns 0, or a negative
// errno with nothing left open.
int counter_group_open(const struct counter_entry *entries, uint64_t members,
		       const struct counter_target *target,
		       struct counter_group *ret);
void counter_group_close(struct counter_group *group);
void counter_group_enable(const struct counter_group *group, bool enable);

// Returns 0 or a negative errno.
static inline int counter_group_read(const struct counter_group *group,
				     struct group_reading *ret)
{
	long size = raw_syscall(SYS_read, group->fds[0], ret, sizeof(*ret));
	return size > 0 ? 0 : size ? (int)size : -ENODATA;
}

#endif
