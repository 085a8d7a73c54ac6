// collector/cli/count_plan.h: what `collect --count` can count here, and how.
#ifndef ERPROF_COUNT_PLAN_H
#define ERPROF_COUNT_PLAN_H

#include "collector/cli/options.h"
#include "collector/run/count.h"

// Notes whatever differs from what was asked. `program_path` may be NULL.
// The plan borrows from it and from `options`.
struct error *count_plan_create(const struct options *options,
				const char *program_path,
				struct count_plan **ret);
void count_plan_destroy(struct count_plan *plan);

#endif
