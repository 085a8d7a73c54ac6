#include "collector/engine/count/counting.h"

#include <assert.h>
#include <unistd.h>

#include "collector/engine/count/pmu_cpus.h"
#include "common/proc/attach.h"
#include "common/safe/old_headers.h"
#include "common/safe/perf/cpu_id.h"
#include "common/safe/perf/perf_refusal.h"

enum {
	READ_ATTEMPTS = 1000,
};

struct counter_values {
	uint64_t raw, running_ns;
	uint64_t missed_ns; // Enabled, but not on the PMU.
};

// One group of the plan, open on one thread or CPU.
struct open_group {
	size_t planned; // The index of the group in the plan.
	int cpu;
	VECTOR(struct counter_group) parts; // One for each kind of core.
	// An event for one thread on one CPU counts as enabled while the thread
	// runs on other CPUs too, so scaling by its enabled time would inflate
	// the count. This task clock runs only while the thread is on this CPU,
	// and its running time is used instead.
	struct counter_group clock;
	struct counter_values
		last_values[MAX_COUNTERS]; // By tag, at the last reading.
};

struct counting {
	const struct counter_plan *plan;
	struct counts *counts;
	struct counting_request request;
	VECTOR(struct open_group) groups; // In order of CPU, then of group.
	bool may_miss_threads;
};

static uint32_t flags_of(const struct counter_plan *plan, uint32_t tag)
{
	return counts_flags_of(counter_plan_entry(plan, tag)) |
	       (plan->usable >> tag & 1 ? COUNTER_SUPPORTED : 0);
}

static size_t first_group_of(const struct counter_plan *plan, uint32_t tag)
{
	size_t group = 0;
	while (group < plan->group_count && !(plan->groups[group] >> tag & 1))
		group++;
	return group;
}

// A counter can be in several groups. Its first group's instance has the
// counter's tag as its index, and the others follow at the end as copies.
void counting_describe(const struct counter_plan *plan, struct counts *counts)
{
	assert(plan->entry_count > 0 && !counts->counters.count);
	uint32_t tag_count = plan->entries[plan->entry_count - 1].tag + 1;
	for (uint32_t tag = 0; tag < tag_count; tag++)
		counts_add_counter(counts, counter_plan_entry(plan, tag)->name,
				   flags_of(plan, tag),
				   first_group_of(plan, tag));
	for (size_t group = 0; group < plan->group_count; group++) {
		for (uint32_t tag = 0; tag < tag_count; tag++) {
			if (plan->groups[group] >> tag & 1 &&
			    first_group_of(plan, tag) != group)
				counts_add_counter(
					counts,
					counter_plan_entry(plan, tag)->name,
					flags_of(plan, tag) | COUNTER_COPY,
					group);
		}
	}
}

// Returns the index in `counts` of this counter's instance in this group.
static uint32_t counter_index(const struct counting *counting, size_t group,
			      uint32_t tag)
{
	const struct counts_counter *counters =
		counting->counts->counters.items;
	uint32_t index = tag;
	while (counters[index].group != group ||
	       strcmp(counters[index].name, counters[tag].name) != 0 ||
	       (index != tag && !(counters[index].flags & COUNTER_COPY))) {
		index++;
		assert(index < counting->counts->counters.count);
	}
	return index;
}

static void close_group(struct open_group *group)
{
	vector_for_each(part, &group->parts)
		counter_group_close(part);
	vector_deinit(&group->parts);
	counter_group_close(&group->clock);
}

static void close_groups(void *context)
{
	struct counting *counting = context;
	vector_for_each(group, &counting->groups)
		close_group(group);
	vector_deinit(&counting->groups);
}

static struct error *refusal(const struct counter_entry *entry, pid_t tid,
			     int number)
{
	struct perf_event_attr attr;
	counter_entry_to_attr(entry, &attr);
	char cause[PERF_REFUSAL_SIZE];
	return error_new("cannot count %s: %s", entry->name,
			 perf_refusal_explain(&attr, tid, number, cause));
}

// Whether an open failed only because the thread has ended, or because the CPU
// is offline or of another kind.
static bool is_nothing_to_count(int number, int cpu)
{
	return number == ESRCH ||
	       (cpu >= 0 && (number == ENODEV || number == ENOENT));
}

// Opens a group once for each kind of core. On a given CPU only one kind opens,
// and the kernel may refuse the others with EINVAL.
static struct error *open_parts(const struct counter_plan *plan,
				const struct counter_target *target,
				struct open_group *group)
{
	uint64_t members[MAX_COUNTER_ENTRIES];
	size_t count = counter_plan_members(plan, plan->groups[group->planned],
					    members);
	for (size_t i = 0; i < count; i++) {
		const struct counter_entry *leader =
			&plan->entries[__builtin_ctzll(members[i])];
		if (target->tid < 0 &&
		    !pmu_is_read_on_cpu(PMU_DIRECTORY, leader->type,
					target->cpu))
			continue;
		struct counter_group part;
		int number = -counter_group_open(plan->entries, members[i],
						 target, &part);
		if (!number)
			vector_push(&group->parts, part);
		else if (!is_nothing_to_count(number, target->cpu) &&
			 !(number == EINVAL && count > 1 && target->cpu >= 0))
			return refusal(leader, target->tid, number);
	}
	if (target->tid < 0 || target->cpu < 0)
		return NULL;
	static const struct counter_entry clock = {
		.name = "task-clock",
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.count_user = true,
	};
	int number = -counter_group_open(&clock, 1, target, &group->clock);
	return !number || is_nothing_to_count(number, target->cpu)
		       ? NULL
		       : refusal(&clock, target->tid, number);
}

static struct error *add_group(struct counting *counting, size_t planned,
			       pid_t tid, int cpu)
{
	const struct counting_request *request = &counting->request;
	struct counter_target target = {
		.tid = tid,
		.cpu = cpu,
		.start = request->starts_on_exec ? START_ON_EXEC
						 : START_ON_ENABLE,
		.new_threads = tid >= 0,
		.new_processes = tid >= 0 && request->new_processes,
	};
	struct open_group group = { .planned = planned, .cpu = cpu };
	struct error *err = open_parts(counting->plan, &target, &group);
	if (err || !group.parts.count)
		close_group(&group);
	else
		vector_push(&counting->groups, group);
	return err;
}

static struct error *open_groups(void *context, const struct id_list *threads)
{
	struct counting *counting = context;
	bool by_cpu = counting->request.per_cpu || counting->request.pid < 0;
	int end = by_cpu ? (int)sysconf(_SC_NPROCESSORS_CONF) : 0;
	struct error *err = NULL;
	for (int cpu = by_cpu ? 0 : -1; cpu < end; cpu++)
		for (size_t i = 0; i < counting->plan->group_count; i++)
			for (size_t t = 0; !err && t < threads->count; t++)
				err = add_group(counting, i, threads->items[t],
						cpu);
	return err;
}

static bool kernel_lacks_inherit_thread(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.inherit = 1,
					.exclude_kernel = 1 };
	perf_attr_set_flag(&attr, PERF_ATTR_INHERIT_THREAD, true);
	// The analyzer loses track of bit fields that are set through their
	// word. NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage)
	return perf_event_probe(attr) == EINVAL;
}

struct error *counting_open(const struct counter_plan *plan,
			    struct counts *counts,
			    const struct counting_request *request,
			    struct counting **ret)
{
	if (request->pid >= 0 && !request->new_processes && plan->group_count &&
	    kernel_lacks_inherit_thread())
		return error_new(
			"counting with -F off needs Linux 5.13; leave it out "
			"to count the program together with its children");
	struct counting *counting = XNEW(struct counting);
	*counting = (struct counting){ .plan = plan,
				       .counts = counts,
				       .request = *request };
	pid_t pid = request->pid;
	struct attach_steps steps = { open_groups, close_groups, counting };
	struct error *err =
		request->is_attached
			? attach_to_threads(pid, &steps,
					    &counting->may_miss_threads)
			: open_groups(counting,
				      &(struct id_list){ &pid, 1, 1 });
	if (!err && plan->group_count && !counting->groups.count)
		err = error_new("the process ended before it could be counted");
	if (err)
		counting_close(counting);
	else
		*ret = counting;
	return err;
}

void counting_close(struct counting *counting)
{
	if (counting)
		close_groups(counting);
	free(counting);
}

// A group's clock is enabled after the group and read before it. Otherwise the
// clock would run a little longer, and a group that was never multiplexed would
// seem to have been.
void counting_enable(struct counting *counting)
{
	vector_for_each(group, &counting->groups) {
		vector_for_each(part, &group->parts)
			counter_group_enable(part, true);
		if (group->clock.count)
			counter_group_enable(&group->clock, true);
	}
}

bool counting_may_miss_threads(const struct counting *counting)
{
	return counting->may_miss_threads;
}

// A read fails with ECHILD while an exiting child has removed only some events
// of its inherited group. That passes quickly, so try again.
static struct error *read_with_retries(const struct counter_group *group,
				       struct group_reading *ret)
{
	int result = counter_group_read(group, ret);
	for (int i = 0; result == -ECHILD && i < READ_ATTEMPTS; i++) {
		usleep(100);
		result = counter_group_read(group, ret);
	}
	return result ? error_from_errno(-result, "cannot read the counters")
		      : NULL;
}

// Reads a group, and adds what each counter gained since the last reading to
// `gains`, which is indexed by tag. Adds the group's tags to the set `*tags`.
static struct error *add_gains(struct open_group *group,
			       struct counter_values *gains, uint64_t *tags)
{
	struct group_reading reading = { .running_ns = UINT64_MAX };
	struct error *err = group->clock.count
				    ? read_with_retries(&group->clock, &reading)
				    : NULL;
	if (err)
		return err;
	uint64_t enabled_ns = reading.running_ns;
	struct counter_values totals[MAX_COUNTERS] = { 0 };
	uint64_t present = 0;
	vector_for_each(part, &group->parts) {
		if ((err = read_with_retries(part, &reading)))
			return err;
		enabled_ns = MIN(enabled_ns, reading.enabled_ns);
		for (size_t i = 0; i < part->count; i++) {
			totals[part->tags[i]].raw += reading.values[i];
			totals[part->tags[i]].running_ns += reading.running_ns;
			present |= 1ULL << part->tags[i];
		}
	}
	*tags |= present;
	for (; present; present &= present - 1) {
		int tag = __builtin_ctzll(present);
		struct counter_values *now = &totals[tag],
				      *last = &group->last_values[tag];
		// The values come from several reads at different instants, so
		// one can seem to go back. No gain may be negative.
		now->running_ns = MAX(now->running_ns, last->running_ns);
		now->missed_ns = enabled_ns - MIN(enabled_ns, now->running_ns);
		now->missed_ns = MAX(now->missed_ns, last->missed_ns);
		now->raw = MAX(now->raw, last->raw);
		gains[tag].raw += now->raw - last->raw;
		gains[tag].running_ns += now->running_ns - last->running_ns;
		gains[tag].missed_ns += now->missed_ns - last->missed_ns;
		*last = *now;
	}
	return NULL;
}

// Reads the groups from `*at` on that differ only in their thread, stores their
// sums as readings, and moves `*at` past them.
static struct error *read_across_threads(struct counting *counting, size_t *at)
{
	struct open_group *groups = counting->groups.items,
			  *first = &groups[*at];
	struct counter_values gains[MAX_COUNTERS] = { 0 };
	uint64_t tags = 0;
	for (; *at < counting->groups.count && groups[*at].cpu == first->cpu &&
	       groups[*at].planned == first->planned;
	     ++*at) {
		struct error *err = add_gains(&groups[*at], gains, &tags);
		if (err)
			return err;
	}
	for (; tags; tags &= tags - 1) {
		uint32_t tag = __builtin_ctzll(tags);
		struct counts_reading reading = {
			.interval = counting->counts->intervals.count,
			.counter = counter_index(counting, first->planned, tag),
			.cpu = first->cpu < 0 ? COUNTS_ALL : first->cpu,
			.raw = gains[tag].raw,
			.enabled_ns =
				gains[tag].running_ns + gains[tag].missed_ns,
			.running_ns = gains[tag].running_ns,
		};
		vector_push(&counting->counts->readings, reading);
	}
	return NULL;
}

struct error *counting_read(struct counting *counting,
			    struct counts_interval interval)
{
	struct counts *counts = counting->counts;
	size_t reading_count = counts->readings.count;
	struct error *err = NULL;
	for (size_t at = 0; !err && at < counting->groups.count;)
		err = read_across_threads(counting, &at);
	if (err)
		counts->readings.count = reading_count;
	else
		vector_push(&counts->intervals, interval);
	return err;
}
