// analyzer/profile/metric.h: what is measured, and how much of it.
//
// Whatever has a cost (a function, a call path, a thread) has an array of
// amounts, one for each slot of the profile. A metric reads its slot, or is a
// formula over several.
#ifndef ERPROF_METRIC_H
#define ERPROF_METRIC_H

#include <math.h>

#include "analyzer/input/experiment.h"

// Every profile has these slots, measured or not.
enum {
	SLOT_TOTAL_CPU,
	SLOT_SAMPLES,
	FIXED_SLOT_COUNT
};

struct amount {
	uint64_t value; // Nanoseconds, events or bytes. Sums are exact.
	double variance; // From sampling: the sum of the squared weights.
};

static inline void amounts_add(struct amount *to, const struct amount *from,
			       size_t slot_count)
{
	for (size_t i = 0; i < slot_count; i++) {
		to[i].value += from[i].value;
		to[i].variance += from[i].variance;
	}
}

// How many samples of equal weight would be as precise; infinite if exact.
static inline double amount_samples(struct amount amount)
{
	if (amount.variance == 0)
		return amount.value ? INFINITY : 0;
	return (double)amount.value * (double)amount.value / amount.variance;
}

struct metric {
	const char *name; // "totalcpu"
	const char *title; // "Total CPU Time"
	enum unit unit;
	// Whether text reports have these columns before any -metrics.
	bool shows_exclusive, shows_inclusive;
	bool is_traced; // It comes from traced events, and not from samples.
	size_t slot; // Unless it is a formula.

	// Set for a formula, which has no percentage and does not add up. It
	// returns NAN for "not available".
	double (*formula)(const struct metric *metric,
			  const struct amount *amounts);
	void *context; // The formula's.
	void (*destroy_context)(void *context); // Optional.
	// Optional: whether a value of the formula is past its threshold.
	bool (*flags)(const struct metric *metric, double value);
};

// In the metric's unit; NAN if not available.
static inline double metric_value(const struct metric *metric,
				  const struct amount *amounts)
{
	return metric->formula ? metric->formula(metric, amounts)
			       : (double)amounts[metric->slot].value;
}

// One standard deviation of the sampling error; NAN for a formula.
static inline double metric_error(const struct metric *metric,
				  const struct amount *amounts)
{
	return metric->formula ? NAN : sqrt(amounts[metric->slot].variance);
}

#endif
