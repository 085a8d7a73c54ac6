// collector/cli/option_conflicts.h: options that are sound alone, but not
// together.
#ifndef ERPROF_OPTION_CONFLICTS_H
#define ERPROF_OPTION_CONFLICTS_H

#include "collector/cli/options.h"

struct error *options_check_combination(const struct options *options);

#endif
