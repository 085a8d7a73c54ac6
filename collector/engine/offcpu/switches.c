#include "collector/engine/offcpu/switches.h"

// A thread can switch a million times a second, so waits shorter than this are
// added up. The sums are kept apart by the length of the sleep, in steps of a
// factor of 4, because `analyze` finds their stacks by that length.
enum {
	SHORT_WAIT_NS = NS_PER_MS,
	SUM_COUNT = 12,
};

// The short waits since the last long one.
struct short_waits {
	uint64_t start_ns, end_ns;
	struct wait sums[SUM_COUNT];
};

static void flush_short_waits(struct short_waits *group,
			      struct wait_list *waits)
{
	if (!group->end_ns)
		return;
	for (size_t i = 0; i < SUM_COUNT; i++) {
		struct wait sum = group->sums[i];
		sum.start_ns = group->start_ns;
		sum.end_ns = group->end_ns;
		if (sum.blocked_ns || sum.runnable_ns)
			vector_push(waits, sum);
	}
	*group = (struct short_waits){ 0 };
}

static void add_short_wait(struct short_waits *group, const struct wait *wait)
{
	size_t index = 0;
	for (uint64_t ns = wait->sleep_ns; ns && index + 1 < SUM_COUNT; ns /= 4)
		index++;
	group->sums[index].blocked_ns += wait->blocked_ns;
	group->sums[index].runnable_ns += wait->runnable_ns;
	group->sums[index].sleep_ns = wait->sleep_ns;
	if (!group->end_ns)
		group->start_ns = wait->start_ns;
	group->end_ns = wait->end_ns;
}

// Adds one wait as two: first the thread is blocked, and then it is runnable.
static void add_single_wait(const struct wait *wait, struct wait_list *waits)
{
	struct wait blocked = *wait, runnable = *wait;
	blocked.end_ns = runnable.start_ns = wait->start_ns + wait->blocked_ns;
	blocked.runnable_ns = runnable.blocked_ns = 0;
	if (blocked.blocked_ns)
		vector_push(waits, blocked);
	if (runnable.runnable_ns)
		vector_push(waits, runnable);
}

// The part of the present wait that has not been given out, if it ends at
// `end_ns` and, in the case of a sleep, was runnable for its last `woken_ns`.
static struct wait present_wait(const struct switch_history *history,
				uint64_t end_ns, uint64_t woken_ns)
{
	struct wait wait = { .start_ns = history->given_ns,
			     .end_ns = MAX(end_ns, history->given_ns),
			     .has_stack = history->seen_ns };
	wait.runnable_ns = wait.end_ns - wait.start_ns;
	if (history->last.kind == SWITCH_SLEEP) {
		wait.blocked_ns = wait.runnable_ns - woken_ns;
		wait.runnable_ns = woken_ns;
		wait.sleep_ns =
			MAX(wait.end_ns - woken_ns - history->last.time_ns, 1);
	}
	return wait;
}

static void step(struct switch_history *history, struct context_switch next)
{
	history->last = next;
	history->given_ns = next.time_ns;
	history->seen_ns = 0;
}

// Whether `next` ends a wait of this kind. If records were lost, two switches
// away from the CPU can follow each other, and the first then has no length.
static bool ends(const struct switch_history *history,
		 struct context_switch next, enum switch_kind kind)
{
	return next.kind == SWITCH_IN && history->last.kind == kind;
}

// The most that the thread can have been runnable in the sleep that `next`
// ends.
static uint64_t room_to_wake(const struct switch_history *history,
			     struct context_switch next)
{
	return ends(history, next, SWITCH_SLEEP)
		       ? excess(next.time_ns,
				MAX(history->given_ns, history->seen_ns))
		       : 0;
}

// Returns the share of their room_to_wake() for which the sleeps among the
// first `count` switches were runnable.
static double share_runnable(struct switch_history *history, size_t count,
			     const struct snapshot *now)
{
	struct switch_history ahead = *history;
	uint64_t room_ns = 0;
	for (size_t i = 0; i < count; i++) {
		struct context_switch next = history->queue.items[i];
		room_ns += room_to_wake(&ahead, next);
		if (ends(&ahead, next, SWITCH_PREEMPT))
			history->explained_ns +=
				excess(next.time_ns, ahead.last.time_ns);
		step(&ahead, next);
	}
	uint64_t woken_ns =
		MIN(excess(now->runnable_ns, history->explained_ns), room_ns);
	history->explained_ns += woken_ns;
	// A rest can be of the wait that the thread is in now. Otherwise it
	// comes from the small differences between the two clocks.
	if (ahead.last.kind == SWITCH_IN || now->state == STATE_BLOCKED ||
	    history->explained_ns > now->runnable_ns)
		history->explained_ns = now->runnable_ns;
	return room_ns ? (double)woken_ns / (double)room_ns : 0;
}

void switches_take(struct switch_history *history, const struct snapshot *now,
		   struct wait_list *waits)
{
	struct context_switch *queue = history->queue.items;
	size_t count = PARTITION_POINT(i, 0, history->queue.count,
				       queue[i].time_ns <= now->time_ns);
	double share = share_runnable(history, count, now);
	struct short_waits group = { 0 };
	for (size_t i = 0; i < count; step(history, queue[i++])) {
		if (queue[i].kind != SWITCH_IN ||
		    history->last.kind == SWITCH_IN)
			continue;
		struct wait wait = present_wait(
			history, queue[i].time_ns,
			(uint64_t)(share *
				   (double)room_to_wake(history, queue[i])));
		if (!wait.has_stack &&
		    wait.end_ns - wait.start_ns < SHORT_WAIT_NS) {
			add_short_wait(&group, &wait);
		} else {
			flush_short_waits(&group, waits);
			add_single_wait(&wait, waits);
		}
	}
	flush_short_waits(&group, waits);
	history->queue.count -= count;
	if (count)
		memmove(queue, queue + count,
			history->queue.count * sizeof(*queue));
}

bool switches_see_sleep(struct switch_history *history,
			const struct snapshot *now, uint64_t watched_since_ns)
{
	// A thread that was asleep when we attached has no record of it.
	if (!history->last.time_ns && !history->queue.count)
		step(history,
		     (struct context_switch){ watched_since_ns, SWITCH_SLEEP });
	if (history->last.kind == SWITCH_IN)
		return false;
	// If the thread woke and slept again while /proc was being read, the
	// snapshot may show the second sleep.
	if (history->queue.count > 1 &&
	    history->queue.items[1].time_ns <= now->end_ns)
		return false;
	// /proc is right where a record calls a sleep a preemption, as those of
	// some kernels do.
	history->last.kind = SWITCH_SLEEP;
	history->seen_ns = now->time_ns;
	return true;
}

void switches_flush(struct switch_history *history, uint64_t time_ns,
		    struct wait_list *waits)
{
	if (history->last.kind == SWITCH_IN)
		return;
	struct wait wait = present_wait(history, time_ns, 0);
	add_single_wait(&wait, waits);
	history->given_ns = wait.end_ns;
}
