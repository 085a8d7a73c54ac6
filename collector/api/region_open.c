// Opens and closes the counters of erprof.h.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/api/region.h"
#include "hwctables/lookup/counters.h"

#define DEFAULT_EVENTS \
	"cycles,instructions,branch-misses,cache-references,cache-misses"

// Opening a handle measures this many empty runs, to learn the overhead. They
// also fault in the pages that a run touches, so the first real run pays no
// more.
enum {
	OVERHEAD_RUNS = 32
};

static __thread struct problem last_problem;

const char *erprof_last_error(void)
{
	return last_problem.text;
}

static void unmap_pages(struct region_group *group)
{
	for (size_t i = 0; i < group->kernel.count; i++) {
		raw_unmap(group->pages[i], getpagesize());
		group->pages[i] = NULL;
	}
}

// Maps each event's page, through which it can be read without a system call.
// If any member of the group does not allow that, none is mapped.
static void map_pages(struct region_group *group)
{
	for (size_t i = 0; i < group->kernel.count; i++) {
		group->pages[i] = raw_map(getpagesize(), MAP_SHARED,
					  group->kernel.fds[i], 0);
		if (!group->pages[i] || !group->pages[i]->cap_user_rdpmc) {
			unmap_pages(group);
			return;
		}
	}
}

static void open_groups(struct erprof_counters *counters,
			struct counter_plan *plan, uint64_t tags)
{
	uint64_t members[MAX_COUNTER_ENTRIES];
	size_t count = counter_plan_members(plan, tags, members);
	for (size_t i = 0; i < count; i++) {
		struct region_group *group =
			&counters->groups[counters->group_count];
		int result = counter_group_open(plan->entries, members[i],
						&plan->probe, &group->kernel);
		if (result == 0) {
			counters->group_count++;
			map_pages(group);
		}
		for (uint64_t rest = tags; result && rest; rest &= rest - 1)
			plan->errors[__builtin_ctzll(rest)] = -result;
	}
}

static void open_events(struct erprof_counters *counters,
			struct counter_list *list)
{
	struct counter_plan plan = {
		.entries = list->entries,
		.entry_count = list->entry_count,
		.probe = { .cpu = -1, .start = START_NOW, .user_reads = true },
	};
	counter_plan_probe(&plan, 0);
	counter_plan_pack(&plan, NULL, 0);
	for (size_t i = 0; i < plan.group_count; i++)
		open_groups(counters, &plan, plan.groups[i]);

	counters->event_count = list->tag_count;
	for (uint32_t tag = 0; tag < list->tag_count; tag++) {
		const struct counter_entry *entry =
			counter_plan_entry(&plan, tag);
		memcpy(counters->events[tag].name, entry->name,
		       sizeof(entry->name));
		struct perf_event_attr attr;
		counter_entry_to_attr(entry, &attr);
		if (plan.errors[tag])
			counters->events[tag].problem = perf_refusal_explain(
				&attr, 0, plan.errors[tag],
				counters->events[tag].problem_text);
		counters->events[tag].counts_kernel = entry->count_kernel;
		counters->events[tag].is_time = counter_entry_is_time(entry);
	}
}

static bool look_up(const char *events, struct counter_list *list)
{
	if (!*events)
		return true;
	struct catalog *catalog = NULL;
	list->keep_repeats = true;
	bool found = catalog_open(NULL, &catalog, &last_problem) &&
		     counter_list_add(list, catalog, events, &last_problem);
	catalog_close(catalog);
	return found;
}

// Keeps the lowest count of each event separately, and not the counts of the
// fastest run, because an interrupt may inflate any one of them.
static void measure_overhead(struct erprof_counters *counters)
{
	for (int i = 0; i < OVERHEAD_RUNS; i++) {
		erprof_counters_start(counters);
		erprof_counters_stop(counters);
		for (size_t event = 0; event < counters->event_count; event++) {
			struct event_delta delta = counters->last.deltas[event];
			struct event_delta *least =
				&counters->overhead.deltas[event];
			if (delta.running_ns &&
			    delta.running_ns >= delta.enabled_ns &&
			    (!least->running_ns || delta.raw < least->raw))
				*least = delta;
		}
	}
	counters->overhead.elapsed_ns = counters->best.elapsed_ns;
	erprof_counters_reset(counters);
}

struct erprof_counters *erprof_counters_open(const char *events)
{
	struct counter_list *list = calloc(1, sizeof(*list));
	struct erprof_counters *counters = calloc(1, sizeof(*counters));
	if (counters)
		counters->owner = raw_allocate(getpagesize());
	bool has_memory = list && counters && counters->owner;
	if (!has_memory)
		problem_set(&last_problem, "out of memory");
	if (has_memory && look_up(events ? events : DEFAULT_EVENTS, list)) {
		madvise(counters->owner, getpagesize(), MADV_WIPEONFORK);
		*counters->owner = pthread_self();
		open_events(counters, list);
		measure_overhead(counters);
	} else {
		erprof_counters_close(counters);
		counters = NULL;
	}
	free(list);
	return counters;
}

void erprof_counters_close(struct erprof_counters *counters)
{
	if (!counters)
		return;
	for (size_t i = 0; i < counters->group_count; i++) {
		// A forked child does not inherit the events' pages, and may
		// have mapped something else at their addresses.
		if (*counters->owner)
			unmap_pages(&counters->groups[i]);
		counter_group_close(&counters->groups[i].kernel);
	}
	raw_unmap(counters->owner, getpagesize());
	free(counters);
}
