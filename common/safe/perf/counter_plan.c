#include "common/safe/perf/counter_plan.h"

#include <linux/perf_event.h>

#include "common/safe/old_headers.h"

// Returns a number that tells the kinds of core of a hybrid CPU apart, since
// events of different kinds cannot share a group. A plan is for a hybrid CPU if
// two of its entries have the same tag.
static uint64_t core_kind(const struct counter_plan *plan,
			  const struct counter_entry *entry)
{
	bool is_hybrid = false;
	for (size_t i = 1; i < plan->entry_count; i++)
		is_hybrid |= plan->entries[i].tag == plan->entries[i - 1].tag;
	if (!is_hybrid)
		return 0;
	bool is_generic = entry->type == PERF_TYPE_HARDWARE ||
			  entry->type == PERF_TYPE_HW_CACHE;
	if (!is_generic)
		return entry->type;
	return entry->config >> PERF_PMU_TYPE_SHIFT ?: PERF_TYPE_RAW;
}

size_t counter_plan_members(const struct counter_plan *plan, uint64_t tags,
			    uint64_t ret[MAX_COUNTER_ENTRIES])
{
	uint64_t kinds[MAX_COUNTER_ENTRIES];
	size_t count = 0;
	for (size_t i = 0; i < plan->entry_count; i++) {
		if (!(tags >> plan->entries[i].tag & 1))
			continue;
		kinds[count] = core_kind(plan, &plan->entries[i]);
		size_t part = 0;
		while (kinds[part] != kinds[count])
			part++;
		if (part == count)
			ret[count++] = 0;
		ret[part] |= 1ULL << i;
	}
	return count;
}

const struct counter_entry *counter_plan_entry(const struct counter_plan *plan,
					       uint32_t tag)
{
	const struct counter_entry *entry = plan->entries;
	while (entry->tag != tag)
		entry++;
	return entry;
}

bool counter_entry_is_time(const struct counter_entry *entry)
{
	return entry->type == PERF_TYPE_SOFTWARE &&
	       (entry->config == PERF_COUNT_SW_CPU_CLOCK ||
		entry->config == PERF_COUNT_SW_TASK_CLOCK);
}

// A group can open and yet never run, as when the NMI watchdog holds a counter.
static bool gets_to_run(const struct counter_group *group)
{
	struct group_reading before = { 0 }, after = { 0 };
	return counter_group_read(group, &before) == 0 &&
	       counter_group_read(group, &after) == 0 &&
	       (after.running_ns > before.running_ns ||
		after.enabled_ns == before.enabled_ns);
}

// Returns 0 if the counters fit together, or an errno.
static int try_group(const struct counter_plan *plan, uint64_t tags)
{
	uint64_t members[MAX_COUNTER_ENTRIES];
	size_t count = counter_plan_members(plan, tags, members);
	for (size_t i = 0; i < count; i++) {
		struct counter_target probe = plan->probe;
		// This thread is on one kind of core, so it cannot watch a
		// group run on each. On a hybrid CPU, only check that the
		// groups open.
		if (count > 1) {
			probe.tid = 0;
			probe.cpu = -1;
		}
		struct counter_group group;
		int result = counter_group_open(plan->entries, members[i],
						&probe, &group);
		if (result < 0)
			return -result;
		bool runs =
			count > 1 || group.count == 1 || gets_to_run(&group);
		counter_group_close(&group);
		if (!runs)
			return ENOSPC;
	}
	return 0;
}

static void set_kernel_mode(struct counter_plan *plan, uint32_t tag, bool on)
{
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].tag == tag)
			plan->entries[i].count_kernel = on;
}

void counter_plan_probe(struct counter_plan *plan, uint64_t add_kernel)
{
	for (size_t i = 0; i < plan->entry_count; i++) {
		uint32_t tag = plan->entries[i].tag;
		if (i && plan->entries[i - 1].tag == tag)
			continue;
		bool may_fall_back =
			add_kernel >> tag & 1 && !plan->entries[i].count_kernel;
		if (may_fall_back)
			set_kernel_mode(plan, tag, true);
		int error = try_group(plan, 1ULL << tag);
		if (may_fall_back && (error == EACCES || error == EPERM)) {
			set_kernel_mode(plan, tag, false);
			error = try_group(plan, 1ULL << tag);
		}
		plan->errors[tag] = error;
		if (!error)
			plan->usable |= 1ULL << tag;
	}
}

// Adds a set of counters to the first group in which it fits, or else makes it
// a new group. Returns false if the set does not fit even alone.
static bool place(struct counter_plan *plan, uint64_t tags)
{
	for (size_t i = 0; i < plan->group_count; i++)
		if ((plan->groups[i] & tags) == tags)
			return true;
	for (size_t i = 0; i < plan->group_count; i++) {
		if (try_group(plan, plan->groups[i] | tags) == 0) {
			plan->groups[i] |= tags;
			return true;
		}
	}
	bool is_single = !(tags & (tags - 1));
	if (!is_single && try_group(plan, tags) != 0)
		return false;
	plan->groups[plan->group_count++] = tags;
	return true;
}

void counter_plan_pack(struct counter_plan *plan, const uint64_t *together,
		       size_t together_count)
{
	uint64_t software = 0;
	for (size_t i = 0; i < plan->entry_count; i++)
		if (plan->entries[i].type == PERF_TYPE_SOFTWARE)
			software |= 1ULL << plan->entries[i].tag;
	software &= plan->usable;
	uint64_t hardware = plan->usable & ~software;

	if (hardware && !place(plan, hardware)) {
		// Not all the counters fit in one group. Place the sets that
		// should be measured together first, but keep enough groups
		// spare for each counter to have its own, and one for the
		// software events.
		size_t limit = MAX_PLANNED_GROUPS - MAX_COUNTERS - 1;
		for (size_t i = 0;
		     i < together_count && plan->group_count < limit; i++)
			if (together[i] & hardware)
				place(plan, together[i] & hardware);
		for (uint64_t rest = hardware; rest; rest &= rest - 1)
			place(plan, rest & -rest);
	}
	if (software)
		plan->groups[plan->group_count++] = software;
}
