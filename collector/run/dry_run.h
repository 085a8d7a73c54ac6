// collector/run/dry_run.h: `collect -n`, which prints the preload library's
// variables and runs nothing.
#ifndef ERPROF_DRY_RUN_H
#define ERPROF_DRY_RUN_H

#include "collector/run/sampling.h"

// Reports its own errors, and returns the wait status for `collect` to end
// with.
int dry_run(const struct sampling_plan *plan);

#endif
