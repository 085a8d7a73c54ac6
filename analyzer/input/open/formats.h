// analyzer/input/open/formats.h: opening an input with the reader that knows
// its format.
#ifndef ERPROF_FORMATS_H
#define ERPROF_FORMATS_H

#include "analyzer/input/experiment.h"

struct error *experiment_open(const char *path, struct experiment **ret);

#endif
