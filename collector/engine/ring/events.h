// collector/engine/ring/events.h: the perf events of a target, and their rings.
//
// Each source is opened for each CPU and each thread that exists at the start.
// Threads and processes that start later inherit them.
#ifndef ERPROF_RING_EVENTS_H
#define ERPROF_RING_EVENTS_H

#include "collector/engine/engine.h"
#include "collector/engine/ring/buffer.h"
#include "common/base/index_map.h"
#include "common/safe/recording/meta.h"

// One thing to sample, which is opened once for each thread and CPU.
struct event_source {
	struct perf_event_attr attr;
	const char *name;
	// NULL for the clock and the side-band event.
	const struct counter_entry *counter;
};

struct open_event {
	int fd;
	pid_t tid;
	const struct event_source *source;
};

struct events {
	// The first is the side-band event, which takes no samples and reports
	// mappings, forks, execs and exits.
	struct event_source sources[2 + MAX_COUNTER_ENTRIES];
	size_t source_count;
	VECTOR(struct open_event) open;
	// From the kernel's id of an event to its index in `open`.
	struct index_map by_id;
	VECTOR(struct ring_buffer) buffers;
	int poll_fd; // Readable when a ring is filling up.
};

// With `start_at_exec`, a held target needs no events_enable(). Call
// events_close() after a failure too.
struct error *events_open(struct events *events,
			  const struct engine_context *context,
			  bool start_at_exec);
// The same for a single event that takes no samples, and reports context
// switches, forks and exits.
struct error *events_open_switches(struct events *events,
				   const struct engine_context *context);
// Ends the events for good. The rings stay.
void events_stop(struct events *events);
void events_close(struct events *events);

// Maps the rings in a forked child, which does not inherit them. The parent
// must keep its own mappings until this returns.
bool events_remap(struct events *events);

// The ring with the oldest record, or NULL if none is as old as `limit_ns`.
struct ring_buffer *events_oldest_ring(const struct events *events,
				       uint64_t limit_ns);

// Switches the sampling events. The side-band event is always on.
void events_enable(const struct events *events, bool enabled);

const struct event_source *events_source(const struct events *events,
					 uint64_t event_id);

// The samples that found their ring full; 0 where the kernel cannot tell.
uint64_t events_read_lost(const struct events *events);

// Sets the count and the times of `record`, for its tag. False if that counter
// is open nowhere.
bool events_read_total(const struct events *events,
		       struct counter_record *record);

#endif
