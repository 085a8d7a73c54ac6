// collector/cli/sampling.h: one run of `collect`, from the plan to the archive.
#ifndef ERPROF_SAMPLING_H
#define ERPROF_SAMPLING_H

#include "collector/cli/options.h"

// Reports its own errors, and returns the wait status that `collect` should end
// with: the program's, if that ran.
int sampling_run(const struct options *options);

// The same for -n.
int sampling_print_environment(const struct options *options);

#endif
