// Starts and stops a run. The counters themselves never stop: a run is the
// difference of two readings, which is cheaper than enabling and disabling
// them.
#include <string.h>
#include <time.h>

#include "collector/api/region.h"
#include "collector/api/user_read.h"
#include "common/safe/safe_io.h"

static inline uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_to_ns(now);
}

static inline int read_group(const struct region_group *group,
			     struct group_reading *ret)
{
	size_t done = 0;
	while (done < group->kernel.count && group->pages[done] &&
	       user_read(group->pages[done], &ret->values[done]))
		done++;
	if (done == group->kernel.count)
		return READ_BY_USER;
	return counter_group_read(&group->kernel, ret) == 0 ? READ_BY_KERNEL
							    : READ_FAILED;
}

// 0 unless the caller is the thread that opened the handle. Any other would
// read counts that are not its own.
static inline size_t readable_groups(const struct erprof_counters *counters)
{
	return pthread_equal(*counters->owner, pthread_self())
		       ? counters->group_count
		       : 0;
}

// The first group holds the hardware events. It is read last here and first at
// the stop, so that it counts as little of our own work as possible.
void erprof_counters_start(struct erprof_counters *counters)
{
	if (!counters)
		return;
	counters->is_running = true;
	for (size_t i = readable_groups(counters); i-- > 0;) {
		struct region_group *group = &counters->groups[i];
		group->started = read_group(group, &group->start);
	}
	counters->start_ns = now_ns();
}

// How long the group was enabled and running in this run; false if unknown.
static bool group_times(const struct region_group *group, uint64_t elapsed_ns,
			struct event_delta *ret)
{
	const struct group_reading *start = &group->start, *stop = &group->stop;
	if (group->started == READ_FAILED || group->stopped == READ_FAILED)
		return false;
	if (group->started == READ_BY_KERNEL &&
	    group->stopped == READ_BY_KERNEL) {
		ret->enabled_ns = stop->enabled_ns - start->enabled_ns;
		ret->running_ns = stop->running_ns - start->running_ns;
		// If the kernel's clock is coarse, it may not have moved during
		// a short run. Then use our own elapsed time.
		if (ret->enabled_ns)
			return true;
	}
	ret->enabled_ns = ret->running_ns = MAX(elapsed_ns, 1);
	return group->stopped == READ_BY_USER ||
	       stop->enabled_ns == stop->running_ns;
}

// On a hybrid CPU an event is in one group for each kind of core. All are
// enabled throughout, and each runs while the thread is on its kind.
static void add_deltas(const struct region_group *group, struct region_run *run)
{
	struct event_delta times;
	if (!group_times(group, run->elapsed_ns, &times))
		return;
	for (size_t i = 0; i < group->kernel.count; i++) {
		struct event_delta *delta = &run->deltas[group->kernel.tags[i]];
		delta->raw += group->stop.values[i] - group->start.values[i];
		delta->running_ns += times.running_ns;
		if (!delta->enabled_ns || times.enabled_ns < delta->enabled_ns)
			delta->enabled_ns = times.enabled_ns;
	}
}

static void record_last_run(struct erprof_counters *counters)
{
	const struct region_run *last = &counters->last;
	for (size_t i = 0; i < counters->event_count; i++) {
		const struct event_delta *delta = &last->deltas[i];
		struct event_delta *total = &counters->total.deltas[i];
		total->raw += delta->raw;
		total->running_ns += delta->running_ns;
		// If the event was not measured in this run, count the run's
		// time as enabled but not running, so that the total is scaled
		// up to cover it.
		total->enabled_ns += delta->enabled_ns ?: last->elapsed_ns;
	}
	counters->total.elapsed_ns += last->elapsed_ns;

	bool is_first = counters->run_count++ == 0;
	if (is_first || last->elapsed_ns < counters->best.elapsed_ns)
		counters->best = *last;
	if (is_first || last->elapsed_ns > counters->worst.elapsed_ns)
		counters->worst = *last;
}

void erprof_counters_stop(struct erprof_counters *counters)
{
	uint64_t stop_ns = now_ns();
	if (!counters || !counters->is_running)
		return;
	size_t group_count = readable_groups(counters);
	for (size_t i = 0; i < group_count; i++) {
		struct region_group *group = &counters->groups[i];
		group->stopped = read_group(group, &group->stop);
	}

	counters->is_running = false;
	struct region_run *last = &counters->last;
	last->elapsed_ns = stop_ns - counters->start_ns;
	memset(last->deltas, 0, counters->event_count * sizeof(*last->deltas));
	for (size_t i = 0; i < group_count; i++) {
		add_deltas(&counters->groups[i], last);
		// If another thread makes the next start, it reads nothing, and
		// this run's reading must not be used again.
		counters->groups[i].started = READ_FAILED;
	}
	record_last_run(counters);
}

void erprof_counters_reset(struct erprof_counters *counters)
{
	if (!counters)
		return;
	counters->is_running = false;
	counters->run_count = 0;
	counters->total = (struct region_run){ 0 };
}
