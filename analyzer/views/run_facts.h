// analyzer/views/run_facts.h: what several reports say about the runs.
#ifndef ERPROF_RUN_FACTS_H
#define ERPROF_RUN_FACTS_H

#include "analyzer/views/analysis.h"

// `id` is an experiment's number, or "all" or NULL for every one that is
// being reported on.
struct error *parse_run_range(const struct analysis *analysis, const char *id,
			      struct run_range *ret);

// The manifest's value, or "?".
const char *run_fact(const struct run *run, const char *key);

// These last as long as the report.
const char *run_command(struct report *report, const struct run *run);
const char *run_start_date(struct report *report, const struct run *run);

// Adds the fields "experiment", "command", "samples", "complete_stacks",
// "lost_samples", "cpu_seconds" and "duration_seconds", over all these runs.
void add_run_fields(struct report *report, const struct profile *profile,
		    struct run_range range);

// Adds a line for each run that did not end with status 0, wholly recorded.
void add_ending_lines(struct report *report, const struct profile *profile,
		      struct run_range range);

// Adds the field "ending" if there is such a run, and describes the first.
// add_run_fields() includes it.
void add_ending_field(struct report *report, const struct profile *profile,
		      struct run_range range);

// Adds lines on the samples, their stacks and the kernel's CPU time.
void add_quality_lines(struct report *report, const struct profile *profile,
		       struct run_range range);

// Makes the profile's notes a part of the report.
void add_note_lines(struct report *report, const struct profile *profile);

#endif
