// collector/cli/count.h: `collect --count`, from start to finish.
#ifndef ERPROF_COUNT_H
#define ERPROF_COUNT_H

#include "collector/cli/options.h"

// Returns the wait status for `collect` to end with.
int count_run(const struct options *options);

#endif
