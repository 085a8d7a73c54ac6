// collector/preload/clock/tick_gauge.h: how much CPU time a tick stands for.
//
// The kernel charges a whole tick to the thread that the tick interrupts. That
// is too much for a thread that is often preempted between ticks. Its system
// time, which is sampled by ticks, would be overstated beside its user time,
// which is not. So ticks are scaled by the recent ratio of the thread's exact
// CPU clock to its ticked one. Async-signal-safe.
#ifndef ERPROF_TICK_GAUGE_H
#define ERPROF_TICK_GAUGE_H

#include <stdint.h>

#include "common/safe/macros.h"

// The ratio is taken over between this much and that much recent CPU time.
#define LEAST_GAUGE_NS (12 * NS_PER_MS)
#define MAX_GAUGE_NS (200 * NS_PER_MS)

// Starts as zeros.
struct tick_gauge {
	uint64_t exact_ns, ticked_ns; // Recent time, by the two clocks.
	uint64_t last_exact_ns;
};

// At each tick: the growth of the ticked clock, and the exact clock's reading.
static inline void tick_gauge_add(struct tick_gauge *gauge,
				  uint64_t ticked_growth_ns, uint64_t exact_ns)
{
	if (gauge->ticked_ns) {
		gauge->exact_ns +=
			exact_ns - MIN(gauge->last_exact_ns, exact_ns);
		gauge->ticked_ns += ticked_growth_ns;
	} else {
		// Start from a ratio of 1, so that the few ticks of a short
		// thread count in full.
		gauge->exact_ns = gauge->ticked_ns = LEAST_GAUGE_NS;
	}
	gauge->last_exact_ns = exact_ns;
	while (gauge->ticked_ns > MAX_GAUGE_NS) {
		gauge->exact_ns /= 2;
		gauge->ticked_ns /= 2;
	}
}

// The CPU time that `ticked_ns` stands for. Call after tick_gauge_add().
static inline uint64_t tick_gauge_worth(const struct tick_gauge *gauge,
					uint64_t ticked_ns)
{
	// A thread that mostly runs between ticks has a very high ratio. Cap
	// it, or all that time would be charged to the few places that a tick
	// hit.
	uint64_t exact_ns = MIN(gauge->exact_ns, gauge->ticked_ns * 5 / 4);
	return ticked_ns / NS_PER_US * exact_ns / MAX(gauge->ticked_ns, 1) *
	       NS_PER_US;
}

#endif
