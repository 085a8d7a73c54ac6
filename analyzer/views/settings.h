// analyzer/views/settings.h: what the user has chosen about the look of
// reports.
//
// Which samples count is not here: that is the query (query.h).
#ifndef ERPROF_VIEWS_SETTINGS_H
#define ERPROF_VIEWS_SETTINGS_H

#include "analyzer/object/function.h"
#include "analyzer/profile/metric.h"
#include "analyzer/table/side_by_side.h"
#include "common/base/vector.h"
#include "common/safe/perf/cpu_id.h"

// What a column shows.
enum aspect {
	ASPECT_EXCLUSIVE,
	ASPECT_INCLUSIVE,
	ASPECT_ATTRIBUTED,
	// These have no metric.
	ASPECT_NAME,
	ASPECT_SIZE,
	ASPECT_ADDRESS,
};

// An item of a metric list, such as "e.%totalcpu".
struct metric_choice {
	enum aspect aspect;
	const struct metric *metric;
	bool shows_value, shows_percent;
};

DEFINE_VECTOR(metric_choices, struct metric_choice);

// How near to the costliest row of a listing a row must come to be marked.
struct threshold {
	bool is_set;
	double percent;
};

// All zeros are the defaults.
struct report_settings {
	size_t limit; // Rows, counting <Total>; 0 for all.
	enum name_style name_style;
	bool shows_soname;
	// After -name, names are never cut to fit a terminal.
	bool has_chosen_names;

	// Read these through metric_list.h, which knows the defaults.
	struct metric_choices chosen_metrics;
	struct metric_choice chosen_sort;
	bool has_chosen_sort, sort_is_reversed;

	enum compare_mode compare;
	bool has_chosen_noise;
	double noise; // By what share identical runs may differ.

	struct threshold source_threshold, disassembly_threshold;

	// Exports hold the program's arguments and the host's name.
	bool exports_arguments;

	char cpu[MAX_CPU_ID]; // From -cpu; empty for the one that was measured.
};

// The noise as struct comparison_options takes it.
static inline double settings_noise(const struct report_settings *settings)
{
	return settings->has_chosen_noise ? settings->noise : -1;
}

#endif
