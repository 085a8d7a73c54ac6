#include <unistd.h>

#include "collector/engine/offcpu/snapshot.h"
#include "collector/engine/offcpu/switches.h"
#include "collector/engine/target/descendants.h"
#include "testsuite/unit/unit.h"

// A thread runs and watcher for a CPU for these parts of each
// millisecond, and every poll finds it asleep. Returns the milliseconds
// charged in a second.
static uint64_t charged_ms(uint64_t running_us, uint64_t runnable_us,
			   bool has_figures)
{
	struct blocked_account account = { 0 };
	struct snapshot now = { .state = STATE_BLOCKED };
	uint64_t total_ns = 0;
	for (int i = 0; i < 1000; i++) {
		now.time_ns += NS_PER_MS;
		now.running_ns += running_us * NS_PER_US;
		now.runnable_ns += runnable_us * NS_PER_US;
		now.timeslices += has_figures;
		total_ns += blocked_account_charge(&account, &now, NS_PER_MS);
	}
	return total_ns / NS_PER_MS;
}

START_TEST(blocked_time_is_bounded_by_the_schedulers_account)
{
	uint64_t ms = charged_ms(300, 500, true);
	ck_assert_uint_ge(ms, 200);
	ck_assert_uint_le(ms, 210);
	ck_assert_uint_eq(charged_ms(0, 0, true), 1000);
	ck_assert_uint_eq(charged_ms(0, 0, false), 1000);
}
END_TEST

// As when the process has called exec since the snapshot.
START_TEST(a_stack_in_no_mapping_is_empty)
{
	char text[] = "1000-2000 rw-p\n3000-4000 rw-p\n", *maps = text;
	struct snapshot snapshot = { .state = STATE_BLOCKED, .sp = 0x5000 };
	struct stack_copy copy = { 0 };
	snapshot_copy_stack(getpid(), &snapshot, &maps, &copy);
	ck_assert_uint_eq(copy.sample.stack.size, 0);
	vector_deinit(&copy.bytes);
}
END_TEST

// Other processes may start at any time, so only "yes" can be asserted.
START_TEST(a_task_that_is_listed_late_is_searched_for)
{
	struct descendants descendants = { 0 };
	ck_assert(descendants_should_search(&descendants, 1));
	ck_assert(descendants_should_search(&descendants, 2));
	descendants_should_search(&descendants, 3);
	ck_assert(descendants_should_search(&descendants, NS_PER_S));
	descendants_deinit(&descendants);
}
END_TEST

// A made-up thread runs, sleeps and is preempted at random, for anything from
// microseconds to milliseconds, and is polled after every few switches.
START_TEST(switches_give_each_kind_of_wait_its_true_total)
{
	unsigned seed = _i;
	struct switch_history history = { 0 };
	struct snapshot now = { .state = STATE_RUNNABLE, .time_ns = 1 };
	struct wait_list waits = { 0 };
	uint64_t blocked_ns = 0, woken_ns = 0, preempted_ns = 0;
	for (int i = 1; i <= 1000; i++) {
		bool sleeps = rand_r(&seed) % 2;
		uint64_t asleep_ns =
			sleeps ? NS_PER_US << rand_r(&seed) % 14 : 0;
		uint64_t queued_ns = NS_PER_US << rand_r(&seed) % 14;
		now.time_ns += 1 + rand_r(&seed) % NS_PER_MS;
		vector_push(&history.queue,
			    (struct context_switch){ now.time_ns,
						     sleeps ? SWITCH_SLEEP
							    : SWITCH_PREEMPT });
		if (rand_r(&seed) % 4 == 0)
			switches_take(&history, &now, &waits);
		now.time_ns += asleep_ns + queued_ns;
		now.runnable_ns += queued_ns;
		vector_push(&history.queue,
			    (struct context_switch){ now.time_ns, SWITCH_IN });
		blocked_ns += asleep_ns;
		*(sleeps ? &woken_ns : &preempted_ns) += queued_ns;
	}
	switches_take(&history, &now, &waits);

	vector_for_each(wait, &waits) {
		ck_assert_uint_le(wait->blocked_ns + wait->runnable_ns,
				  wait->end_ns - wait->start_ns);
		blocked_ns -= wait->blocked_ns;
		*(wait->sleep_ns ? &woken_ns : &preempted_ns) -=
			wait->runnable_ns;
	}
	// Each sleep's two parts are rounded to a nanosecond.
	ck_assert_int_le(llabs((int64_t)blocked_ns), 1000);
	ck_assert_int_le(llabs((int64_t)woken_ns), 1000);
	ck_assert_uint_eq(preempted_ns, 0);
	vector_deinit(&waits);
	vector_deinit(&history.queue);
}
END_TEST

SUITE(offcpu)
{
	tcase_add_test(tests,
		       blocked_time_is_bounded_by_the_schedulers_account);
	tcase_add_loop_test(
		tests, switches_give_each_kind_of_wait_its_true_total, 0, 8);
	tcase_add_test(tests, a_stack_in_no_mapping_is_empty);
	tcase_add_test(tests, a_task_that_is_listed_late_is_searched_for);
}
