// common/base/activity.h: how far a long job is, and whether it is to stop.
//
// There is one job a process, since a signal handler has to reach it. Any
// thread may call anything here.
#ifndef ERPROF_ACTIVITY_H
#define ERPROF_ACTIVITY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct activity {
	const char *stage; // NULL between stages.
	uint64_t done, total; // The total is 0 if it is not known.
};

// `stage` is a literal, such as "Reading samples".
void activity_begin(const char *stage, uint64_t total);
void activity_advance(uint64_t amount);
void activity_end(void);
struct activity activity_now(void);

// Async-signal-safe.
void activity_interrupt(void);

// For activity_must_stop().
extern atomic_bool activity_is_interrupted, activity_is_cut;

// Call this only where the work is abandoned if it returns true, because the
// call also marks the job as cut short. The results of such a job are
// incomplete: they must be safe to read and to free, but must not be shown or
// cached. It stays true until activity_reset().
static inline bool activity_must_stop(void)
{
	if (!activity_is_interrupted)
		return false;
	activity_is_cut = true;
	return true;
}

static inline bool activity_was_cut(void)
{
	return activity_is_cut;
}

// Forgets an interruption, for the next job.
void activity_reset(void);

#endif
