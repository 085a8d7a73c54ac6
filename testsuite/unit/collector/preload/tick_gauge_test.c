#include "collector/preload/clock/tick_gauge.h"
#include "testsuite/unit/unit.h"

#define TICK_NS (4 * NS_PER_MS)

static const struct {
	unsigned ticks;
	uint64_t run_us_a_tick, worth_us;
} cases[] = {
	{ 1, 300, 4000 }, // A short thread.
	{ 500, 4000, 4000 },
	{ 500, 3000, 3000 }, // Preempted between ticks.
	{ 500, 40000, 5000 }, // Asleep at most ticks.
};

START_TEST(a_tick_is_worth_the_time_between_ticks_within_bounds)
{
	struct tick_gauge gauge = { 0 };
	for (unsigned tick = 1; tick <= cases[_i].ticks; tick++)
		tick_gauge_add(&gauge, TICK_NS,
			       tick * cases[_i].run_us_a_tick * NS_PER_US);
	ck_assert_double_eq_tol(tick_gauge_worth(&gauge, TICK_NS),
				cases[_i].worth_us * NS_PER_US, 2 * NS_PER_US);
}
END_TEST

SUITE(tick_gauge)
{
	tcase_add_loop_test(
		tests, a_tick_is_worth_the_time_between_ticks_within_bounds, 0,
		ARRAY_SIZE(cases));
}
