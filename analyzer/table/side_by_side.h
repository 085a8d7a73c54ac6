// analyzer/table/side_by_side.h: several runs' reports, merged into one table.
//
// Each metric column of the reports becomes a column for each input. An input
// with several reports, one for each of its runs, gets their mean. Rows are
// matched by their `identity`, and in a tree or a list also by their parent.
#ifndef ERPROF_SIDE_BY_SIDE_H
#define ERPROF_SIDE_BY_SIDE_H

#include "analyzer/table/report.h"

// How the inputs after the first are shown.
enum compare_mode {
	COMPARE_OFF,
	COMPARE_ON,
	COMPARE_DELTA,
	COMPARE_RATIO
};

// A metric's column as people see it for one input, which is called `name`.
struct column compared_column(struct column column, enum compare_mode mode,
			      size_t input, const char *name);

// What that column shows for an input other than the first.
static inline double compared_value(enum compare_mode mode, double base,
				    double value)
{
	return mode == COMPARE_RATIO   ? value / base
	       : mode == COMPARE_DELTA ? value - base
				       : value;
}

// The key for programs of such an input's figure. The second input has keys
// such as "delta", the third "delta_3", and so on.
const char *compared_key(struct report *report, const char *key, size_t input);

struct side_by_side;

// The names of the inputs must outlive it.
struct side_by_side *side_by_side_create(char *const *names, size_t count);
void side_by_side_destroy(struct side_by_side *merge); // Accepts NULL.

// Copies what it needs from one run's report. All the reports must have the
// same columns.
void side_by_side_add(struct side_by_side *merge, size_t input,
		      const struct report *report);

struct side_by_side_options {
	enum compare_mode mode;
	size_t limit; // Rows; 0 for all. A report with lists is never cut.
	bool is_reversed; // The smallest change comes first.
};

// Call it once, after every input has had a report. The result belongs to
// `merge`. Its rows are in the order of their change in the sort column.
struct report *side_by_side_finish(struct side_by_side *merge,
				   struct side_by_side_options options);

#endif
