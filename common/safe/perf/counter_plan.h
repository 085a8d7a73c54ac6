// common/safe/perf/counter_plan.h: packing counters into groups that fit the
// PMU.
//
// Nothing says how many counters a PMU has free, or which events can share it,
// so each candidate group is tried. Nothing here allocates or prints.
#ifndef ERPROF_COUNTER_PLAN_H
#define ERPROF_COUNTER_PLAN_H

#include "common/safe/perf/counter_group.h"

enum {
	MAX_PLANNED_GROUPS = 128
};

// Sets of counters are masks of their tags.
struct counter_plan {
	// The caller sets these.
	struct counter_entry *entries;
	size_t entry_count;
	// To try events on. It must start now, and be the caller or a CPU.
	struct counter_target probe;

	int errors[MAX_COUNTERS]; // By tag: 0, or the errno of the refusal.
	uint64_t usable;
	uint64_t groups[MAX_PLANNED_GROUPS]; // A tag may be in several.
	size_t group_count;
};

// Finds the counters that open. Those in `add_kernel` get kernel mode as well,
// in their entries, where that is allowed.
void counter_plan_probe(struct counter_plan *plan, uint64_t add_kernel);

// Gives every usable counter a group, and each of the `together` sets one group
// if it fits. Software events have a group apart, which never takes turns.
void counter_plan_pack(struct counter_plan *plan, const uint64_t *together,
		       size_t together_count);

// Splits a set into the `members` of counter_group_open(): one mask, or on a
// hybrid CPU one for each kind of core. Returns how many.
size_t counter_plan_members(const struct counter_plan *plan, uint64_t tags,
			    uint64_t ret[MAX_COUNTER_ENTRIES]);

const struct counter_entry *counter_plan_entry(const struct counter_plan *plan,
					       uint32_t tag);
bool counter_entry_is_time(const struct counter_entry *entry);

#endif
