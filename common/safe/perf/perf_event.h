// common/safe/perf/perf_event.h: opening the kernel's counters.
// Async-signal-safe.
#ifndef ERPROF_PERF_EVENT_H
#define ERPROF_PERF_EVENT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

// Returns a descriptor that closes on exec, or a negative errno. Fills in
// `attr->size`, and lowers `attr->precise_ip` to the most that the event
// offers.
int perf_event_open(struct perf_event_attr *attr, pid_t tid, int cpu,
		    int group_fd);

// A seccomp filter from before the start, such as systemd's, cannot be read.
bool seccomp_is_filtering(void);

// Whether that filter kills for any of these system calls. Each must do no harm
// when its first argument is -1 and the others are 0.
bool seccomp_kills_for(const int *calls, size_t count);

// Tries the call in a child process that sends no SIGCHLD and dumps no core.
bool perf_event_open_is_fatal(void);

// From now on perf_event_open() returns -EPERM, without asking the kernel.
void perf_event_forbid(void);

// For our own programs, as they start.
static inline void perf_event_forbid_if_fatal(void)
{
	if (seccomp_is_filtering() && perf_event_open_is_fatal())
		perf_event_forbid();
}

#endif
