// common/format/count_rows.h: the figures in a table of counts, for whoever
// prints it.
#ifndef ERPROF_COUNT_ROWS_H
#define ERPROF_COUNT_ROWS_H

#include "common/format/counts.h"

// Over several runs, each figure is the mean of one. NAN is "not known".
struct count_row {
	const struct counts_counter *counter;
	// NULL, or why there is no value: "not supported" or "not scheduled".
	const char *absence;
	struct counts_sum sum;
	double deviation; // The sample standard deviation of the runs.
	double per_second; // Of elapsed time.
	double counted_percent; // Of the time. Only an exact count has 100.
	double ratio; // Such as instructions to cycles.
	const char *ratio_name; // Follows the number: "IPC".
};

struct count_rows {
	VECTOR(struct count_row) rows; // For each counter that was asked for.
	uint32_t run_count;
	double elapsed_ns, elapsed_deviation;
};

// Free the result's `rows`.
struct count_rows count_rows_make(const struct counts *counts,
				  struct counts_scope scope);

// Whether rows have the ratio of two counters of these names.
bool count_rows_have_ratio(const char *numerator, const char *denominator);

// "user", "kernel", "user and kernel", or NULL if that is not known.
const char *count_modes(const struct counts_counter *counter);

#endif
