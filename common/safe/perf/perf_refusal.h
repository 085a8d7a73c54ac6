// common/safe/perf/perf_refusal.h: why the kernel would not open an event.
//
// Async-signal-safe.
#ifndef ERPROF_PERF_REFUSAL_H
#define ERPROF_PERF_REFUSAL_H

#include "common/safe/perf/perf_event.h"

enum {
	PERF_REFUSAL_SIZE = 256
};

// The cause and the remedy, in `buffer`: it completes "cannot count X: ".
// `attr` and `tid` are as given to perf_event_open(); `number` is its errno,
// made positive. Opens a few harmless events to tell the causes apart.
const char *perf_refusal_explain(const struct perf_event_attr *attr, pid_t tid,
				 int number, char buffer[PERF_REFUSAL_SIZE]);

// The least capability that lifts perf_event_paranoid on this kernel.
const char *perf_capability_name(void);

// Opens `attr` on the calling thread, disabled, and closes it again. Returns 0
// or a positive errno.
int perf_event_probe(struct perf_event_attr attr);

#endif
