#include "collector/cli/count_plan.h"

#include <sched.h>

#include "collector/cli/plan.h"
#include "collector/cli/studies.h"
#include "collector/store/notes.h"
#include "common/format/count_rows.h"
#include "common/safe/perf/perf_refusal.h"
#include "common/safe/program_kind.h"

#define DEFAULT_COUNTERS                                                 \
	"task-clock,context-switches,cpu-migrations,page-faults,cycles," \
	"insts,branches,branch-misses"

DEFINE_VECTOR(tag_sets, uint64_t);

// Resolves the counters of -h, or the default ones if there is no -h.
static struct error *look_up(const struct options *options,
			     struct counter_list *list)
{
	const char *defaults = DEFAULT_COUNTERS;
	AUTO_FREE struct options *asked =
		xmemdup(options, sizeof(*options), sizeof(*options));
	if (!asked->counters.count)
		asked->counters = (struct word_list){ &defaults, 1, 1 };
	list->keep_repeats = true;
	struct error *err = plan_look_up_counters(asked, list);
	if (!err && !list->tag_count)
		err = error_usage("-h off leaves nothing to count");
	return err;
}

static struct error *report_refusals(const struct options *options,
				     const struct count_plan *plan)
{
	const struct counter_plan *groups = &plan->groups;
	struct refusal_list refusals = { 0 };
	for (uint32_t tag = 0; tag < plan->list.tag_count; tag++) {
		if (!groups->errors[tag])
			continue;
		const struct counter_entry *entry =
			counter_plan_entry(groups, tag);
		struct perf_event_attr attr;
		counter_entry_to_attr(entry, &attr);
		char cause[PERF_REFUSAL_SIZE];
		plan_add_refusal(&refusals, entry->name,
				 perf_refusal_explain(&attr, groups->probe.tid,
						      groups->errors[tag],
						      cause));
	}
	return plan_report_refusals(options, &refusals, "");
}

// Refuses a set-user-ID program, or the like. Its counters would open, but the
// kernel detaches them during the exec, and they would read as nearly zero.
static struct error *refuse_privileged(const struct options *options,
				       const char *program_path)
{
	struct refusal_list refusals = { 0 };
	AUTO_FREE char *cause =
		concat("it is ", program_kind_phrase(PROGRAM_PRIVILEGED),
		       "; run collect as its owner, or on a plain copy", NULL);
	plan_add_refusal(&refusals, program_path, cause);
	return plan_report_refusals(options, &refusals, "");
}

// Asks that the two counters of each ratio, such as IPC, be in one group, so
// that they count at the same times. Of counters with the same name, only the
// first takes part.
static void add_ratio_pairs(const struct count_plan *plan,
			    struct tag_sets *sets)
{
	uint64_t firsts = 0;
	const char *names[MAX_COUNTERS];
	for (uint32_t tag = 0; tag < plan->list.tag_count; tag++) {
		names[tag] = counter_plan_entry(&plan->groups, tag)->name;
		uint32_t first = 0;
		while (strcmp(names[first], names[tag]) != 0)
			first++;
		firsts |= 1ULL << first;
	}
	for (uint32_t a = 0; a < plan->list.tag_count; a++)
		for (uint32_t b = 0; b < plan->list.tag_count; b++)
			if (firsts >> a & firsts >> b & 1 &&
			    count_rows_have_ratio(names[a], names[b]))
				vector_push(sets, 1ULL << a | 1ULL << b);
}

// Tries a software clock on one CPU, so that a lack of privilege gives one
// clear error, and not a refusal for each counter.
static struct error *check_machine_is_open(const struct counter_target *probe)
{
	static const struct counter_entry clock = { .type = PERF_TYPE_SOFTWARE,
						    .count_user = true };
	struct counter_group group;
	int number = -counter_group_open(&clock, 1, probe, &group);
	counter_group_close(&group);
	if (number == EACCES)
		return error_new("counting the whole machine takes root, "
				 "%s or kernel.perf_event_paranoid=0; "
				 "leave out --system-wide to count one program",
				 perf_capability_name());
	return number ? error_from_errno(number,
					 "cannot count the whole machine")
		      : NULL;
}

// Finds out which counters open here, and packs them into groups.
static struct error *fill_plan(const struct options *options,
			       const char *program_path,
			       struct count_plan *plan)
{
	struct error *err = look_up(options, &plan->list);
	if (err)
		return err;
	struct counter_plan *groups = &plan->groups;
	groups->entries = plan->list.entries;
	groups->entry_count = plan->list.entry_count;
	groups->probe =
		(struct counter_target){ .cpu = -1, .start = START_NOW };
	if (options->count.system_wide) {
		groups->probe.tid = -1;
		groups->probe.cpu = sched_getcpu();
		if ((err = check_machine_is_open(&groups->probe)))
			return err;
	}
	if (program_path && !options->count.system_wide &&
	    program_kind_of(program_path) == PROGRAM_PRIVILEGED) {
		err = refuse_privileged(options, program_path);
	} else {
		counter_plan_probe(groups, ~plan->list.fixed_modes);
		err = report_refusals(options, plan);
	}
	if (err)
		return err;

	struct problem problem;
	if (options->studies.count &&
	    !catalog_open(NULL, &plan->catalog, &problem))
		return error_new("%s", problem.text);
	struct tag_sets together = { 0 };
	vector_for_each(study, &options->studies)
		vector_push(&together,
			    study_tags(study, plan->catalog, &plan->list));
	add_ratio_pairs(plan, &together);
	counter_plan_pack(groups, together.items, together.count);
	vector_deinit(&together);
	return NULL;
}

struct error *count_plan_create(const struct options *options,
				const char *program_path,
				struct count_plan **ret)
{
	struct count_plan *plan = xcalloc(1, sizeof(*plan));
	plan->target = options_target(options, program_path);
	plan->destination = options_destination(options);
	plan->options = options->count;
	plan->descriptor = &options->descriptor;
	plan->studies = &options->studies;
	struct error *err = fill_plan(options, program_path, plan);
	if (err)
		count_plan_destroy(plan);
	else
		*ret = plan;
	return err;
}

void count_plan_destroy(struct count_plan *plan)
{
	catalog_close(plan->catalog);
	free(plan);
}
