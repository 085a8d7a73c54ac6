// common/format/count_rows.h: the table of counts.
//
// This decides which rows there are and works out every figure in them.
// `collect --count` and `analyze -counts` only lay the figures out.
#ifndef ERPROF_COUNT_ROWS_H
#define ERPROF_COUNT_ROWS_H

#include "common/format/counts.h"

// One counter. Where the program was run several times, each figure is the mean
// of the runs. A figure that is not known, or does not apply, is NAN.
struct count_row {
	const char *name;
	// "user", "kernel" or "user and kernel". NULL if the modes are unknown,
	// or the counter is not supported.
	const char *modes;
	// NULL, or why there is no value: "not supported" or "not scheduled".
	const char *absence;
	bool is_time; // The counter is a clock.
	struct counts_sum sum; // In events, or nanoseconds for a clock.
	double value; // In events, or seconds for a clock.
	// The sample standard deviation of the runs: in the unit of `value`,
	// and as a percentage of it.
	double deviation, spread_percent;
	double per_second; // Events for each second of elapsed time.
	// For how much of the time it was counted. Only an exact count has 100.
	double counted_percent;
	double ratio; // For example of instructions to cycles.
	const char *ratio_name; // What follows that number: "IPC".
};

// The rows of one scope.
struct count_rows {
	VECTOR(struct count_row)
	rows; // One for each counter that was asked for.
	uint32_t run_count;
	double elapsed_s, elapsed_spread_percent;
	// The modes of the rows, clocks aside, if they all have the same.
	// Otherwise NULL.
	const char *common_modes;
};

struct count_rows count_rows_make(const struct counts *counts,
				  struct counts_scope scope);
void count_rows_deinit(struct count_rows *table);

// How a table is divided into blocks of rows.
enum count_split {
	SPLIT_NONE,
	SPLIT_CPU,
	SPLIT_INTERVAL,
	SPLIT_RUN,
};

DEFINE_VECTOR(scope_list, struct counts_scope);

// The scope of each block, in order. There are none by CPU unless the CPUs were
// counted apart.
struct scope_list count_rows_split(const struct counts *counts,
				   enum count_split split);

// Whether the table gives the ratio of two counters with these names.
bool count_rows_have_ratio(const char *numerator, const char *denominator);

#endif
