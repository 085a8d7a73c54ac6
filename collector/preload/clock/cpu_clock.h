// collector/preload/clock/cpu_clock.h: when one thread's CPU time is due a
// sample.
//
// User time comes from a task-clock event, and system time from a timer that
// fires on the scheduler's tick. Without the event, the timer carries both.
// Async-signal-safe.
#ifndef ERPROF_CPU_CLOCK_H
#define ERPROF_CPU_CLOCK_H

#include "collector/preload/clock/tick_gauge.h"
#include "collector/preload/support/event.h"
#include "common/safe/recording/sample.h"

struct cpu_clock {
	pid_t tid;
	int signal;
	uint64_t random;
	uint64_t period_ns; // The mean; 0 if time is not profiled.
	// The cost of samples has made the period much longer than was asked.
	bool widened;

	struct event event;
	uint64_t armed_ns; // The event's period now.
	bool in_first_period;
	uint64_t first_period_start_ns; // On the event's own count.
	unsigned samples_at_period, period_count;
	// The user time that has passed since the event's last signal.
	uint64_t silent_user_ns;

	int timer; // -1 if there is none.
	uint64_t user_ns, system_ns; // The kernel's figures at the last tick.
	uint64_t user_tick_ns; // The growth at the last tick in user mode.
	// Ticks in user mode that the gauge has not been told of yet.
	uint64_t skipped_ticks_ns;
	uint64_t user_credit_ns, system_credit_ns; // Towards the next sample.
	struct tick_gauge gauge;
};

// These two may be called by another thread.
void cpu_clock_start(struct cpu_clock *clock, pid_t tid, int signal);
uint64_t thread_cpu_ns(pid_t tid);

void cpu_clock_stop(struct cpu_clock *clock);
void cpu_clock_enable(struct cpu_clock *clock, bool enable);
void cpu_clock_set_signal(struct cpu_clock *clock, int signal);

bool cpu_clock_is_tick(const siginfo_t *info);

// Whether the event fires at least once a tick. If so, a tick without a weight
// need not check the time window, since the next sample will.
static inline bool cpu_clock_samples_soon(const struct cpu_clock *clock)
{
	return clock->event.fd >= 0 &&
	       clock->period_ns <= clock->user_tick_ns &&
	       clock->silent_user_ns <= 2 * clock->user_tick_ns;
}

// Adds the weights that this signal stands for, if any.
void cpu_clock_weigh(struct cpu_clock *clock, const siginfo_t *info,
		     struct sample *sample);

// Keeps the period at or above this, from the next change of period on.
void cpu_clock_bound(struct cpu_clock *clock, uint64_t least_ns);

#endif
