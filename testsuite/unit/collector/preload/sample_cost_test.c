#include <stdbool.h>

#include "collector/preload/clock/sample_cost.h"
#include "common/safe/random.h"
#include "testsuite/unit/unit.h"

enum {
	CHEAP_NS = 3000,
	DEAR_NS = 2000000,
	SAMPLES = 2000
};

START_TEST(preemption_during_small_samples_widens_nothing)
{
	struct sample_cost cost = { 0 };
	for (int i = 0; i < SAMPLES; i++)
		ck_assert_uint_le(
			sample_cost_add(&cost, i % 3 ? DEAR_NS : CHEAP_NS, 0),
			(uint64_t)CHEAP_NS * COST_RATIO);
}
END_TEST

// One sample in `_i` meets a large stack.
START_TEST(large_stacks_take_their_share_however_they_are_spread)
{
	struct sample_cost cost = { 0 };
	double spent_ns = 0, periods_ns = 0;
	for (int i = 0; i < SAMPLES; i++) {
		uint64_t large_ns = i % _i ? 0 : DEAR_NS;
		spent_ns += (double)large_ns;
		periods_ns += (double)sample_cost_add(
			&cost, MAX(large_ns, CHEAP_NS), large_ns);
	}
	ck_assert_double_eq_tol(spent_ns / periods_ns, 1.0 / COST_RATIO, 0.001);
}
END_TEST

// A thread is deep for 15 to 45 ms of every second, 3% in all.
START_TEST(bursts_of_large_stacks_keep_their_share_of_the_weight)
{
	const uint64_t asked_ns = 4 * NS_PER_MS;
	struct sample_cost cost = { 0 };
	uint64_t random = 1, before_ns = asked_ns, least_ns = 0;
	double deep_ns = 0, all_ns = 0;
	for (uint64_t now_ns = 0; now_ns < 10000ULL * NS_PER_S;
	     now_ns += before_ns) {
		uint64_t mean_ns = MAX(asked_ns, least_ns);
		uint64_t after_ns =
			mean_ns * 3 / 4 + random_below(&random, mean_ns / 2);
		double weight_ns =
			(double)widened_weight_ns(before_ns, after_ns);
		uint64_t burst_ns = (15 + now_ns / NS_PER_S % 31) * NS_PER_MS;
		bool is_deep = now_ns % NS_PER_S < burst_ns;
		deep_ns += is_deep ? weight_ns : 0;
		all_ns += weight_ns;
		least_ns =
			sample_cost_add(&cost, CHEAP_NS, is_deep ? DEAR_NS : 0);
		before_ns = after_ns;
	}
	ck_assert_double_eq_tol(deep_ns / all_ns, 0.03, 0.001);
}
END_TEST

SUITE(sample_cost)
{
	tcase_add_test(tests, preemption_during_small_samples_widens_nothing);
	tcase_add_test(tests,
		       bursts_of_large_stacks_keep_their_share_of_the_weight);
	tcase_add_loop_test(
		tests, large_stacks_take_their_share_however_they_are_spread, 1,
		12);
}
