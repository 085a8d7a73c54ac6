// collector/cli/count_plan.h: what `collect --count` can count here, and how.
#ifndef ERPROF_COUNT_PLAN_H
#define ERPROF_COUNT_PLAN_H

#include "collector/cli/options.h"
#include "common/safe/perf/counter_plan.h"
#include "hwctables/lookup/counters.h"

struct count_plan {
	struct counter_list list;
	struct counter_plan groups; // Of the entries of `list`.
};

// Notes whatever differs from what was asked. `program_path` may be NULL. Free
// the result with free().
struct error *count_plan_create(const struct options *options,
				const char *program_path,
				struct count_plan **ret);

#endif
