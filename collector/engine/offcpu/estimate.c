#include "collector/engine/offcpu/estimate.h"

void estimate_flush(struct wait_estimate *estimate, struct wait_list *waits)
{
	if (estimate->sleep.blocked_ns)
		vector_push(waits, estimate->sleep);
	estimate->sleep.blocked_ns = 0;
}

// Returns the part of `runnable_ns` that followed wake-ups. The scheduler adds
// a wait to its total when the wait ends, so the time is divided by the kinds
// of the switches since the last time that it grew.
static uint64_t woken_part(struct wait_estimate *estimate,
			   const struct snapshot *now,
			   struct switch_counts switches, uint64_t runnable_ns)
{
	struct switch_counts *explained = &estimate->explained;
	uint64_t sleeps = excess(switches.voluntary, explained->voluntary);
	uint64_t preemptions =
		excess(switches.involuntary, explained->involuntary);
	// A thread that has left a CPU as often as it got one is waiting now,
	// and that wait is not in the total yet.
	if (switches.voluntary + switches.involuntary >= now->timeslices) {
		if (sleeps &&
		    (now->state == STATE_BLOCKED || sleeps > preemptions))
			sleeps--, switches.voluntary--;
		else if (preemptions)
			preemptions--, switches.involuntary--;
	}
	*explained = switches;
	return sleeps ? runnable_ns * sleeps / (sleeps + preemptions) : 0;
}

// Gives a wait the time that follows the last one.
static struct wait place(struct wait_estimate *estimate, struct wait wait)
{
	wait.start_ns = estimate->placed_ns;
	wait.end_ns = estimate->placed_ns += wait.blocked_ns + wait.runnable_ns;
	return wait;
}

void estimate_take(struct wait_estimate *estimate,
		   const struct snapshot *before, const struct snapshot *now,
		   struct switch_counts switches, struct wait_list *waits)
{
	// A thread that started or ended between the snapshots did so half-way,
	// on average.
	uint64_t gap_ns = excess(now->time_ns, before->time_ns);
	uint64_t blocked_ns = 0, runnable_ns = 0;
	if (now->state == STATE_BLOCKED)
		blocked_ns = blocked_account_charge(
			&estimate->account, now,
			before->state == STATE_GONE ? gap_ns / 2 : gap_ns);
	else if (now->state == STATE_GONE && before->state == STATE_BLOCKED)
		blocked_ns = gap_ns / 2;
	if (before->state != STATE_GONE)
		runnable_ns = excess(now->runnable_ns, before->runnable_ns);

	// Sampling can charge more time than there was room for. The waits may
	// run ahead of the clock by one gap, and the rest is dropped.
	estimate->placed_ns =
		MAX(estimate->placed_ns,
		    excess(now->time_ns, blocked_ns + runnable_ns));
	blocked_ns = MIN(blocked_ns, excess(now->time_ns + gap_ns,
					    estimate->placed_ns + runnable_ns));

	bool is_new_sleep =
		now->state != STATE_GONE && !snapshot_is_same_wait(before, now);
	if (is_new_sleep || runnable_ns)
		estimate_flush(estimate, waits);
	if (runnable_ns) {
		uint64_t woken_ns =
			woken_part(estimate, now, switches, runnable_ns);
		// A sleep that no snapshot found was shorter than the gap.
		struct wait woken = { .runnable_ns = woken_ns,
				      .sleep_ns = gap_ns / 2 + 1 };
		if (before->state == STATE_BLOCKED) {
			woken.sleep_ns = MAX(estimate->sleep.sleep_ns, 1);
			woken.has_stack = true;
		}
		struct wait preempted = { .runnable_ns =
						  runnable_ns - woken_ns };
		if (woken.runnable_ns)
			vector_push(waits, place(estimate, woken));
		if (preempted.runnable_ns)
			vector_push(waits, place(estimate, preempted));
	}

	struct wait *sleep = &estimate->sleep;
	struct wait more =
		place(estimate, (struct wait){ .blocked_ns = blocked_ns });
	if (!sleep->blocked_ns)
		sleep->start_ns = more.start_ns;
	sleep->end_ns = more.end_ns;
	sleep->blocked_ns += blocked_ns;
	sleep->sleep_ns = blocked_ns + (is_new_sleep ? 0 : sleep->sleep_ns);
	sleep->has_stack = true;
}
