// analyzer/input/trace/pending_waits.h: the waits that never returned.
//
// Such a wait is in a deadlock, or its process ended first. It lasts until that
// end, and no holder is blamed for it, since none released the lock.
#ifndef ERPROF_PENDING_WAITS_H
#define ERPROF_PENDING_WAITS_H

#include "analyzer/input/trace/trace_log.h"

struct pending_wait {
	uint64_t start_ns;
	uint32_t tid, stack;
	enum lock_type type;
	uint64_t lock, detail;
};

DEFINE_VECTOR(pending_waits, struct pending_wait);

// Adds an event to the log for each of an image's waits, and frees `waits`.
// `last_event_ns` is the time of the image's last traced event.
void pending_waits_finish(struct pending_waits *waits,
			  struct experiment *experiment, uint32_t image,
			  uint64_t last_event_ns, struct trace_log *log);

#endif
