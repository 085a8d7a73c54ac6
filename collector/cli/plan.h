// collector/cli/plan.h: what can be sampled here, and by which engine.
#ifndef ERPROF_PLAN_H
#define ERPROF_PLAN_H

#include "collector/cli/options.h"
#include "collector/run/sampling.h"
#include "hwctables/lookup/counters.h"

// Resolves the arguments of -h.
struct error *plan_look_up_counters(const struct options *options,
				    struct counter_list *list);

// Notes whatever differs from what was asked. `program_path` may be NULL.
// The plan borrows from it and from `options`.
struct error *plan_create(const struct options *options,
			  const char *program_path, struct sampling_plan **ret);
void plan_destroy(struct sampling_plan *plan);

// Counters that are refused for one cause share a line.
struct refusal {
	char *cause, *names;
};

DEFINE_VECTOR(refusal_list, struct refusal);

void plan_add_refusal(struct refusal_list *refusals, const char *name,
		      const char *cause);

// Notes each, followed by `outcome`, or fails under --strict. Frees the list.
struct error *plan_report_refusals(const struct options *options,
				   struct refusal_list *refusals,
				   const char *outcome);

// What `collect -h` prints.
struct error *plan_list_counters(FILE *out);

// What `collect --study list` prints.
struct error *plan_list_studies(FILE *out);

#endif
