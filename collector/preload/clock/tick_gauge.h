// collector/preload/clock/tick_gauge.h: how much of a thread's CPU time a tick
// is.
//
// The kernel charges a whole tick to whoever it interrupts. That is too much
// for a thread that others keep preempting between ticks, whose system time
// would gain on its user time. Async-signal-safe.
#ifndef ERPROF_TICK_GAUGE_H
#define ERPROF_TICK_GAUGE_H

#include <stdint.h>

#include "common/safe/macros.h"

// How much CPU time a tick's worth is judged over.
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
		// A first tick counts in full, which is fair to short threads.
		gauge->exact_ns = gauge->ticked_ns = LEAST_GAUGE_NS;
	}
	gauge->last_exact_ns = exact_ns;
	while (gauge->ticked_ns > MAX_GAUGE_NS) {
		gauge->exact_ns /= 2;
		gauge->ticked_ns /= 2;
	}
}

// Call after tick_gauge_add().
static inline uint64_t tick_gauge_worth(const struct tick_gauge *gauge,
					uint64_t ticked_ns)
{
	// Work that mostly falls between ticks is not blamed on the few that
	// hit it.
	uint64_t exact_ns = MIN(gauge->exact_ns, gauge->ticked_ns * 5 / 4);
	return ticked_ns / NS_PER_US * exact_ns / MAX(gauge->ticked_ns, 1) *
	       NS_PER_US;
}

#endif
