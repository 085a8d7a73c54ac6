// analyzer/input/open/group.h: inputs that stand for several experiments.
#ifndef ERPROF_GROUP_H
#define ERPROF_GROUP_H

#include "analyzer/input/experiment.h"

DEFINE_VECTOR(experiments, struct experiment *);

// Opens the experiments that a group file (.erg) lists, the parts of an MPI
// job, or else the one at `path`, and appends them to `list`; on failure, those
// opened so far.
struct error *experiments_open(const char *path, struct experiments *list);

#endif
