// common/sys/perf_event.h: opening the kernel's counters. Async-signal-safe.
#ifndef ERPROF_PERF_EVENT_H
#define ERPROF_PERF_EVENT_H

#include <linux/perf_event.h>
#include <sys/types.h>

// Returns a descriptor that closes on exec, or a negative errno. Fills in
// `attr->size`, and lowers `attr->precise_ip` to the most that the event
// offers.
int perf_event_open(struct perf_event_attr *attr, pid_t tid, int cpu,
		    int group_fd);

#endif
