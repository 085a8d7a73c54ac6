// collector/preload/clock/sample_cost.h: how often a thread can afford a
// sample.
//
// Async-signal-safe.
#ifndef ERPROF_SAMPLE_COST_H
#define ERPROF_SAMPLE_COST_H

#include <stddef.h>
#include <stdint.h>

#include "common/safe/macros.h"

enum {
	// Copying stacks may take one part in this many of the thread's time.
	COST_RATIO = 40,
	// From this size on, it is worth two system calls to measure the CPU
	// time of copying a stack.
	LARGE_STACK_BYTES = 64 << 10,
	RECENT_COSTS = 8,
	MEAN_COST_SAMPLES = 16,
	// This much of the CPU time that a thread spends on large stacks is
	// ignored. It covers work that is done only once: faulting in the
	// shadow (the encoder's copy of the stack), and the first full copy.
	FREE_COST_NS = 4 * NS_PER_MS,
};

// Starts as zeros.
struct sample_cost {
	uint64_t count;
	uint64_t recent_ns[RECENT_COSTS];
	uint64_t free_ns; // What has been used of FREE_COST_NS.
	uint64_t mean_large_ns;
};

// Takes a sample's elapsed time, and its CPU time if its stack was large, or
// else 0. Returns the shortest period that the thread can afford.
//
// Elapsed time may include preemption, so only the least of the recent samples
// counts. That alone would miss a stack that is deep only now and then, so the
// mean CPU time of large stacks counts too.
static inline uint64_t sample_cost_add(struct sample_cost *cost,
				       uint64_t elapsed_ns, uint64_t large_ns)
{
	cost->recent_ns[cost->count++ % RECENT_COSTS] = elapsed_ns;
	for (size_t i = 0; i < RECENT_COSTS; i++)
		elapsed_ns = MIN(elapsed_ns, cost->recent_ns[i]);
	uint64_t free_ns = MIN(large_ns, FREE_COST_NS - cost->free_ns);
	cost->free_ns += free_ns;
	large_ns -= free_ns;
	cost->mean_large_ns =
		(cost->mean_large_ns * (MEAN_COST_SAMPLES - 1) + large_ns) /
		MEAN_COST_SAMPLES;
	return MAX(elapsed_ns, cost->mean_large_ns) * COST_RATIO;
}

// The weight of a sample when periods follow the cost of samples: the mean of
// the periods before and after it. The period before would undercount deep
// stacks, since it is short on the way into them and long on the way out.
static inline uint64_t widened_weight_ns(uint64_t before_ns, uint64_t after_ns)
{
	return (before_ns + after_ns) / 2;
}

#endif
