#include <unistd.h>

#include "collector/engine/offcpu/snapshot.h"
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

SUITE(offcpu)
{
	tcase_add_test(tests,
		       blocked_time_is_bounded_by_the_schedulers_account);
	tcase_add_test(tests, a_stack_in_no_mapping_is_empty);
	tcase_add_test(tests, a_task_that_is_listed_late_is_searched_for);
}
