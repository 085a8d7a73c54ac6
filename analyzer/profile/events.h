// analyzer/profile/events.h: the selected samples, one by one.
#ifndef ERPROF_EVENTS_H
#define ERPROF_EVENTS_H

#include "analyzer/profile/profile.h"

#define TIME_NONE UINT64_MAX

// A sample; or what the kernel counted beyond the samples, whose stack is
// <unsampled> and which has no thread, CPU or time.
struct event {
	uint32_t run;
	uint32_t process, thread; // Indexes in the profile, or INDEX_NONE.
	uint32_t cpu; // Or INDEX_NONE.
	uint64_t time_ns; // From the start of the run, or TIME_NONE.
	uint32_t stack; // See node_of_stack in struct call_tree.
	const struct amount *amounts;
};

// The order is the same each time, but not that of time. An event is valid
// during the call.
void profile_each_event(struct profile *profile,
			void (*visit)(void *context, const struct event *event),
			void *context);

#endif
