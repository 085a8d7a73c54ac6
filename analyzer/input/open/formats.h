// analyzer/input/open/formats.h: opening an input with the reader that knows
// its format.
#ifndef ERPROF_FORMATS_H
#define ERPROF_FORMATS_H

#include "analyzer/input/experiment.h"

struct error *experiment_open(const char *path, struct experiment **ret);

// Whether this is a regular file that could be an input, going by its contents.
bool is_input_file(const char *path);

#endif
