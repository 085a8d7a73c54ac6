// analyzer/views/analysis.h: what every command works on: the profile, the
// query, the settings and the output.
//
// A report is a command_fn. It builds a struct report (report.h; cost_table.h
// if it has metrics) and hands that to analysis_print(). It is declared in its
// folder's commands.h, and has a row in analyzer/cli/command_table.c.
#ifndef ERPROF_VIEWS_ANALYSIS_H
#define ERPROF_VIEWS_ANALYSIS_H

#include "analyzer/query/query.h"
#include "analyzer/views/output.h"
#include "analyzer/views/settings.h"
#include "hwctables/study/study.h"

struct analysis {
	// These three are NULL until a command needs the inputs to be loaded.
	struct profile *profile;
	struct query *query;
	struct object_set *objects;

	struct study_list studies; // Recorded by `collect`, or from -formula.
	// The call path of -csingle, outermost first.
	VECTOR(const struct function *) fragment;

	struct report_settings settings;
	struct report_output output;
	// If set, analysis_print() adds the report to this, and prints nothing.
	struct side_by_side *merge;
	// The current command has put the notes on standard error.
	bool has_printed_notes;
};

// `args` are as the command's row describes them, and end with NULL.
typedef struct error *command_fn(struct analysis *analysis, char **args);

// Whether the inputs have counts and no samples, as from `collect --count`.
bool analysis_has_only_counts(const struct analysis *analysis);

// False if a run's own figures are being reported, as under -compare, and that
// run did not measure the metric.
bool analysis_has_measured(const struct analysis *analysis,
			   const struct metric *metric);

// Whether any selecting command is in force.
bool analysis_has_selection(const struct analysis *analysis);

// Prints the report and then the profile's notes.
struct error *analysis_print(struct analysis *analysis,
			     const struct report *report);

// For output that is not a report: flushes the stream, and repeats the notes.
struct error *analysis_finish_output(struct analysis *analysis);

// Prints the profile's notes on standard error.
void analysis_repeat_notes(const struct analysis *analysis);

// How many of `count` rows the limit lets through, after `before` others.
static inline size_t analysis_limit(const struct analysis *analysis,
				    size_t before, size_t count)
{
	return analysis->settings.limit
		       ? MIN(count,
			     analysis->settings.limit -
				     MIN(analysis->settings.limit, before))
		       : count;
}

#endif
