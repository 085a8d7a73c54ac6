// analyzer/views/view.h: the settings that shape reports, and their way out.
//
// A command is a function of a view and its arguments, which end with NULL, and
// a row in analyzer/cli/command_table.c. One that prints builds a report
// (report.h; cost_table.h if it has metrics) and hands it to view_print().
#ifndef ERPROF_VIEW_H
#define ERPROF_VIEW_H

#include "analyzer/object/function.h"
#include "analyzer/query/query.h"
#include "analyzer/table/print.h"
#include "common/safe/perf/cpu_id.h"
#include "hwctables/study/study.h"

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

enum compare_mode {
	COMPARE_OFF,
	COMPARE_ON,
	COMPARE_DELTA,
	COMPARE_RATIO
};

// How near to the costliest row of a listing a row must come to be marked.
struct threshold {
	bool is_set;
	double percent;
};

struct view {
	struct profile *profile; // NULL until a command needs it.
	struct query *query; // On that profile; NULL while it is.
	struct object_set *objects;

	struct printer printer;
	char *out_path; // NULL for standard output.
	size_t limit; // Rows, counting <Total>; 0 for all.
	enum name_style name_style;
	bool shows_soname;
	bool has_chosen_names; // They are then never cut to fit a terminal.

	// Read these through metric_list.h, which knows the defaults.
	struct metric_choices chosen_metrics;
	struct metric_choice chosen_sort;
	bool has_chosen_sort, sort_is_reversed;
	// What -metrics and -sort answer waits for a text report, so that it
	// never gets into JSON, CSV or an export.
	VECTOR(char *) pending_echoes;

	enum compare_mode compare;
	bool has_chosen_noise;
	double noise; // By what share identical runs may differ.

	struct threshold source_threshold, disassembly_threshold;

	char cpu[MAX_CPU_ID]; // From -cpu; empty for the one that was measured.
	struct study_list studies; // Recorded by `collect`, or from -formula.

	// The call path of -csingle, outermost first.
	VECTOR(const struct function *) fragment;
};

// Whether the inputs have counts and no samples, as from `collect --count`.
bool view_has_only_counts(const struct view *view);

// Prints the report and then the profile's notes.
struct error *view_print(struct view *view, const struct report *report);

// For output that is not a report: flushes the stream, and repeats the notes.
struct error *view_finish_output(struct view *view);

void view_repeat_notes(const struct view *view); // On standard error.

// Writes the pending echoes if the print mode is text, and forgets them.
void view_flush_echoes(struct view *view);
void view_drop_echoes(struct view *view);

// A remark on standard error.
void view_remark(const char *format, ...) PRINTF_LIKE(1, 2);

// How many of `count` rows the limit lets through, after `before` others.
static inline size_t view_limit(const struct view *view, size_t before,
				size_t count)
{
	return view->limit ? MIN(count, view->limit - MIN(view->limit, before))
			   : count;
}

// Whether any selecting command is in force.
bool view_has_selection(const struct view *view);

#endif
