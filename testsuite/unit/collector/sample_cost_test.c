#include "collector/preload/sample_cost.h"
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

SUITE(sample_cost)
{
	tcase_add_test(tests, preemption_during_small_samples_widens_nothing);
	tcase_add_loop_test(
		tests, large_stacks_take_their_share_however_they_are_spread, 1,
		12);
}
