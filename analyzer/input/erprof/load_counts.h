// analyzer/input/erprof/load_counts.h: the exact counts of one of our
// experiments.
#ifndef ERPROF_LOAD_COUNTS_H
#define ERPROF_LOAD_COUNTS_H

#include "analyzer/input/experiment.h"

// Fills in `experiment->counts` from the file of a counting run, or else from
// the counter records of its images. Damage becomes a note.
void load_counts(struct experiment *experiment, int dir_fd, bool has_changed);

#endif
