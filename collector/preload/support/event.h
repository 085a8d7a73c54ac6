// collector/preload/support/event.h: a perf event that signals the thread it
// counts.
//
// Async-signal-safe.
#ifndef ERPROF_EVENT_H
#define ERPROF_EVENT_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/safe/perf/perf_event.h"

struct event {
	int fd; // -1 when closed. Another thread's dup2() may change it.
	int signal_fd; // What its signals have in si_fd.
};

#define EVENT_CLOSED ((struct event){ -1, -1 })

struct event_reading {
	uint64_t count, enabled_ns, running_ns;
};

// Returns 0 or a negative errno.
int event_open(struct event *event, struct perf_event_attr *attr, pid_t tid,
	       int signal);
void event_close(struct event *event);

// False if it is closed, also when the program did that behind our back.
bool event_check(struct event *event);

void event_set_signal(const struct event *event, int signal);
void event_enable(const struct event *event, bool enable);

// Starts a new period; the part of the old one that has run is lost.
void event_set_period(const struct event *event, uint64_t period);

bool event_read(const struct event *event, struct event_reading *ret);

// Whether one of our events sent this signal. The program can ask for the same
// signal from its own descriptors, with F_SETSIG.
bool event_any_sent(const siginfo_t *info);

static inline bool event_sent(const struct event *event, const siginfo_t *info)
{
	return info->si_code == POLL_IN && info->si_fd == event->signal_fd;
}

#endif
