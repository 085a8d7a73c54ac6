// collector/preload/counters.h: when one thread's counters are due a sample.
//
// Signals that arrive together merge, so every signal reads every counter.
// Reading again on the way out keeps our own work out of the counts.
// Async-signal-safe.
#ifndef ERPROF_COUNTERS_H
#define ERPROF_COUNTERS_H

#include "collector/preload/support/event.h"
#include "common/safe/descriptor/descriptor.h"
#include "common/safe/recording/meta.h"
#include "common/safe/recording/sample.h"

struct counter {
	const struct counter_entry *entry;
	struct event event;
	struct event_reading last;
	struct event_reading total; // The program's own, while not paused.
	uint64_t pending; // The program's events that no sample covers yet.

	uint64_t period; // The mean.
	uint64_t armed; // The event's period now.
	uint64_t next_overflow; // On the event's own count.
	bool in_first_period, just_armed, just_sampled;

	// Since the period was last reconsidered.
	struct event_reading review_start;
	unsigned samples, self_caused_samples;
};

struct counters {
	uint64_t random;
	uint64_t least_interval_ns; // Between samples, to bound their cost.
	bool widened;
	size_t count;
	struct counter items[MAX_COUNTER_ENTRIES];
};

// May be called by another thread.
void counters_start(struct counters *counters, pid_t tid, int signal);

void counters_stop(struct counters *counters);
void counters_enable(struct counters *counters, bool enable);
void counters_set_signal(struct counters *counters, int signal);

// What happens between these two is not the program's.
void counters_enter(struct counters *counters, bool recording);
void counters_leave(struct counters *counters);

// Adds a weight for each counter that has overflowed.
void counters_weigh(struct counters *counters, const siginfo_t *info,
		    struct sample *sample);

// The exact totals of one tag; false if the thread does not count it. Only
// reads `counters`, so it may be another thread's.
bool counters_total(const struct counters *counters, uint32_t tag,
		    bool recording, struct counter_record *ret);

#endif
