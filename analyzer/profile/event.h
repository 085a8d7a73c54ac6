// analyzer/profile/event.h: the samples of a profile, one by one.
#ifndef ERPROF_EVENT_H
#define ERPROF_EVENT_H

#include "analyzer/profile/profile.h"

#define TIME_NONE UINT64_MAX

// A sample; or what the kernel counted beyond the samples, whose stack is
// <unsampled> and which has no thread, CPU or time.
struct event {
	uint32_t run;
	uint32_t process, thread; // Indexes in the profile, or INDEX_NONE.
	uint32_t cpu; // Or INDEX_NONE.
	uint64_t time_ns; // From the start of the run, or TIME_NONE.
	// An event that lasts covers so many nanoseconds, of which `time_ns` is
	// the last. For one that is an instant it is 0.
	uint64_t length_ns;
	uint32_t stack; // A node of profile_stacks().
	uint64_t detail; // Of a traced event: see traced.h.
	const struct amount *amounts;
	// If this is a piece of an event, that event; or else NULL.
	const struct event *uncut;
};

// For an event that lasts.
static inline uint64_t event_start_ns(const struct event *event)
{
	return event->time_ns + 1 - event->length_ns;
}

struct event_share {
	uint64_t part, whole;
};

// How much of an event that lasts came before `time_ns`, which lies within it
// or just after it.
struct event_share event_share_before(const struct profile *profile,
				      const struct event *event,
				      uint64_t time_ns);

static inline uint64_t event_share_of(struct event_share share, uint64_t value)
{
	return (unsigned __int128)value * share.part / share.whole;
}

DEFINE_VECTOR(time_list, uint64_t);

// Adds the instants at which event_interval() or event_label() may change.
void profile_list_boundaries(const struct profile *profile,
			     struct time_list *times);

static inline bool is_about(const struct event *event, enum detail_kind kind)
{
	return detail_kind_of(event->detail) == kind;
}

// Each of these two takes an event that is_about() a lock, or a file.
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

// The number of the struct interval in which the event lies, or 0.
uint32_t event_interval(const struct profile *profile,
			const struct event *event);

// The index in the profile's labels that applies to the event, or INDEX_NONE.
uint32_t event_label(const struct profile *profile, const struct event *event);

// The event is valid only during the call.
typedef void event_visitor(void *context, const struct event *event);

// Visits every event, with amounts that add up to the kernel's totals. The
// order is the same each time, but not that of time. An interruption
// (activity.h) ends the visits early.
void profile_each_event(const struct profile *profile, event_visitor *visit,
			void *context);

#endif
