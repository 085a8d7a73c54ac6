// analyzer/compare/trials.h: the executions that a comparison is made of, and
// whether they did the same work.
#ifndef ERPROF_TRIALS_H
#define ERPROF_TRIALS_H

#include "analyzer/query/query.h"

// One execution of the program: an experiment, or all the ranks of an MPI job.
struct trial {
	size_t input;
	struct run_range runs;
};

DEFINE_VECTOR(trials, struct trial);

// The trials in order, without those that -experiment_select leaves out. Every
// input has at least one: if all of its trials are left out, all are listed.
struct trials trials_list(struct query *query);
void trials_deinit(struct trials *trials);

size_t trials_of_input(const struct trials *trials, size_t input);

// Says why an input's figures are no measure of its speed against the base's,
// as in "b.er was ended by signal 11 (Segmentation fault)". The cause is a run
// of either that crashed, was not recorded to its end, or ended unlike the
// base's first trial. Returns a new string, or NULL if there is no such run.
char *trials_unlike_ending(struct query *query, size_t input);

// Adds a note to the profile for each input that has such a cause.
void trials_note_endings(struct query *query);

#endif
