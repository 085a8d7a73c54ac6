// analyzer/query/events.h: the selected samples, one by one.
#ifndef ERPROF_EVENTS_H
#define ERPROF_EVENTS_H

#include "analyzer/query/query.h"

#define TIME_NONE UINT64_MAX

// A sample; or what the kernel counted beyond the samples, whose stack is
// <unsampled> and which has no thread, CPU or time.
struct event {
	uint32_t run;
	uint32_t process, thread; // Indexes in the profile, or INDEX_NONE.
	uint32_t cpu; // Or INDEX_NONE.
	uint64_t time_ns; // From the start of the run, or TIME_NONE.
	uint32_t stack; // See node_of_stack in struct call_tree.
	uint64_t detail; // Of a traced event: see traced.h.
	const struct amount *amounts;
};

static inline bool is_about(const struct event *event, enum detail_kind kind)
{
	return detail_kind_of(event->detail) == kind;
}

// For an event that is about one.
static inline const struct traced_lock *
event_lock(const struct profile *profile, const struct event *event)
{
	return &profile->runs.items[event->run]
			.experiment->traced.locks
			.items[detail_number(event->detail)];
}

static inline const struct traced_file *
event_file(const struct profile *profile, const struct event *event)
{
	return &profile->runs.items[event->run]
			.experiment->traced.files
			.items[detail_number(event->detail)];
}

// The order is the same each time, but not that of time. An event is valid
// during the call.
void query_each_event(struct query *query,
		      void (*visit)(void *context, const struct event *event),
		      void *context);

#endif
