// common/format/counts.h: exact counts, by run, interval and CPU.
//
// `collect --count` appends them to the file COUNTS_NAME of an experiment;
// doc/reference/experiment-format.md has its lines. Other inputs fill in the
// same structure.
#ifndef ERPROF_COUNTS_H
#define ERPROF_COUNTS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/base/vector.h"

#define COUNTS_NAME "counts"

enum counter_flags {
	COUNTER_SUPPORTED = 1 << 0, // It opened.
	COUNTER_USER = 1 << 1, // Neither mode is set where they are unknown.
	COUNTER_KERNEL = 1 << 2,
	COUNTER_IS_TIME = 1 << 3, // It counts nanoseconds.
	// Counted once more, to be in one group with a formula's other events.
	COUNTER_COPY = 1 << 4,
};

struct counts_counter {
	char *name;
	uint32_t flags;
	uint32_t group; // The counters of a group count at the same times.
};

// A run without --interval is one interval.
struct counts_interval {
	uint32_t run; // From 0; intervals are in order of run and time.
	uint64_t start_ns, end_ns; // From the run's start; 0 where unknown.
};

enum {
	COUNTS_ALL = -1
};

// What one counter gained in one interval. Both times are 0 where unknown.
struct counts_reading {
	uint32_t interval, counter; // Indexes.
	int32_t cpu; // COUNTS_ALL unless CPUs were counted apart.
	uint64_t raw, enabled_ns, running_ns;
};

// All zeros is empty.
struct counts {
	VECTOR(struct counts_counter) counters; // As asked for; copies last.
	VECTOR(struct counts_interval) intervals;
	VECTOR(struct counts_reading) readings; // In order of interval.
};

void counts_deinit(struct counts *counts);
void counts_add_counter(struct counts *counts, const char *name, uint32_t flags,
			uint32_t group);

struct counter_entry;

// The flags that follow from the entry: whether it counts time, and in which
// modes. It does not set COUNTER_SUPPORTED.
uint32_t counts_flags_of(const struct counter_entry *entry);

uint32_t counts_run_count(const struct counts *counts);

// The CPUs that were counted apart, in order; a new array.
int32_t *counts_cpus(const struct counts *counts, size_t *count_ret);

// Finds each name, in any letter case, or gives it -1. Prefers a group that has
// them all, since ratios within a group are exact.
void counts_find(const struct counts *counts, const char *const *names,
		 size_t name_count, int *counters_ret);

// Each is an index, a CPU's number, or COUNTS_ALL.
struct counts_scope {
	int32_t run, interval, cpu;
};

#define COUNTS_EVERYTHING \
	((struct counts_scope){ COUNTS_ALL, COUNTS_ALL, COUNTS_ALL })

struct counts_sum {
	// Scaled up to the whole time. NAN for a counter that is not supported,
	// was never scheduled, or has no reading in the scope.
	double value;
	uint64_t raw, enabled_ns, running_ns;
};

// A new array with the sum of each counter.
struct counts_sum *counts_sum(const struct counts *counts,
			      struct counts_scope scope);
uint64_t counts_elapsed_ns(const struct counts *counts,
			   struct counts_scope scope);

// Each writes lines of the file; an interval's readings go with it.
void counts_write_counters(const struct counts *counts, FILE *out);
void counts_write_interval(const struct counts *counts, uint32_t interval,
			   FILE *out);

// Reads the whole intervals of a file's text, which it changes. Returns false
// if it had to stop at a damaged line.
bool counts_parse(char *text, struct counts *ret);

#endif
