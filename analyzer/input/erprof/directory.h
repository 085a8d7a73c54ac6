// analyzer/input/erprof/directory.h: the experiments that erprof writes.
#ifndef ERPROF_DIRECTORY_H
#define ERPROF_DIRECTORY_H

#include "analyzer/input/experiment.h"

extern const struct experiment_format directory_format;

// Whether any rank of an MPI job has left its part there.
bool directory_has_parts(const char *path);

#endif
