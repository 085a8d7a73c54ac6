// analyzer/input/trace/lock_blame.h: who held a mutex while others waited.
//
// A wait is cut at each release that falls within it. Each piece goes to the
// release that ends it, and the time to wake up goes to the last.
#ifndef ERPROF_LOCK_BLAME_H
#define ERPROF_LOCK_BLAME_H

#include "analyzer/input/trace/trace_log.h"

// A `detail` names the mutex.
struct mutex_wait {
	uint64_t detail, start_ns, end_ns;
};

struct mutex_release {
	struct traced_event event;
	uint64_t time_ns; // The event may be dated later.
	uint64_t caused_ns;
};

// All zeros is an empty one.
struct lock_blame {
	VECTOR(struct mutex_wait) waits;
	VECTOR(struct mutex_release) releases;
};

// Adds the releases that anyone waited for, and frees the rest.
void lock_blame_finish(struct lock_blame *blame, struct trace_log *log);

#endif
