// analyzer/input/trace/lock_blame.h: who held a mutex while others waited.
//
// A wait is split at each release of the mutex that falls within it. Each part
// is blamed on the release that ends it. The time that the waiter then took to
// wake up is blamed on the last release. So if a thread waits from 10 to 50,
// and the mutex is released at 20 and at 45, the first release caused 10 of the
// wait and the second 30.
#ifndef ERPROF_LOCK_BLAME_H
#define ERPROF_LOCK_BLAME_H

#include "analyzer/input/trace/trace_log.h"

// A `detail` names the mutex.
struct mutex_wait {
	uint64_t detail, start_ns, end_ns;
};

struct mutex_release {
	struct traced_event event;
	uint64_t time_ns; // Of the release; the event's own may be later.
	uint64_t caused_ns;
};

// All zeros is an empty one.
struct lock_blame {
	VECTOR(struct mutex_wait) waits;
	VECTOR(struct mutex_release) releases;
};

// Adds an event to the log for each release that caused waiting, and frees the
// contents of `blame`.
void lock_blame_finish(struct lock_blame *blame, struct trace_log *log);

#endif
