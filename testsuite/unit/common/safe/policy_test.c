#include "common/safe/macros.h"
#include "common/safe/policy.h"
#include "testsuite/unit/unit.h"

#define START_NS (100 * NS_PER_S)

static struct descriptor descriptor;

static struct policy policy_of(uint64_t start_ms, uint64_t end_ms, bool paused)
{
	descriptor.window_start_ms = start_ms;
	descriptor.window_end_ms = end_ms;
	descriptor.start_paused = paused;
	struct policy policy;
	policy_init(&policy, &descriptor, START_NS);
	return policy;
}

START_TEST(without_options_recording_is_always_on)
{
	struct policy policy = policy_of(0, 0, false);
	ck_assert(!policy_has_window(&descriptor));
	ck_assert(policy_starts_on(&descriptor));
	ck_assert(policy_is_on(&policy, 0));
	ck_assert(policy_is_on(&policy, TIME_NEVER - 1));
	ck_assert_uint_eq(policy_next_change_ns(&policy, START_NS), TIME_NEVER);
}
END_TEST

START_TEST(a_window_includes_its_start_and_not_its_end)
{
	struct policy policy = policy_of(2000, 5000, false);
	uint64_t opens_ns = 102 * NS_PER_S, closes_ns = 105 * NS_PER_S;
	ck_assert(policy_has_window(&descriptor));
	ck_assert(!policy_starts_on(&descriptor));
	ck_assert(!policy_is_on(&policy, opens_ns - 1));
	ck_assert(policy_is_on(&policy, opens_ns));
	ck_assert(policy_is_on(&policy, closes_ns - 1));
	ck_assert(!policy_is_on(&policy, closes_ns));
	ck_assert(!policy_is_over(&policy, closes_ns - 1));
	ck_assert(policy_is_over(&policy, closes_ns));
	ck_assert_uint_eq(policy_next_change_ns(&policy, START_NS), opens_ns);
	ck_assert_uint_eq(policy_next_change_ns(&policy, opens_ns), closes_ns);
	ck_assert_uint_eq(policy_next_change_ns(&policy, closes_ns),
			  TIME_NEVER);
}
END_TEST

START_TEST(a_window_too_late_to_represent_does_not_wrap)
{
	struct policy policy = policy_of(0, UINT64_MAX / NS_PER_MS, false);
	ck_assert(policy_is_on(&policy, START_NS));
	policy = policy_of(UINT64_MAX, 0, false);
	ck_assert(!policy_is_on(&policy, START_NS));
}
END_TEST

START_TEST(resuming_does_not_open_the_window)
{
	struct policy policy = policy_of(1000, 0, true);
	ck_assert(!policy_is_in_window(&policy, START_NS));
	ck_assert(policy_is_in_window(&policy, 101 * NS_PER_S));
	ck_assert(!policy_is_on(&policy, 101 * NS_PER_S));
	policy_toggle_pause(&policy);
	ck_assert(!policy_is_on(&policy, START_NS));
	ck_assert(policy_is_on(&policy, 101 * NS_PER_S));
	policy_toggle_pause(&policy);
	ck_assert(!policy_is_on(&policy, 101 * NS_PER_S));
	ck_assert(!policy_is_over(&policy, 101 * NS_PER_S));
}
END_TEST

START_TEST(nothing_resumes_after_a_stop)
{
	struct policy policy = policy_of(0, 1000, true);
	ck_assert(!policy_starts_on(&descriptor));
	policy_stop(&policy);
	policy_set_paused(&policy, false);
	ck_assert(!policy_is_on(&policy, START_NS));
	ck_assert(policy_is_over(&policy, START_NS));
	ck_assert_uint_eq(policy_next_change_ns(&policy, START_NS), TIME_NEVER);
}
END_TEST

// An engine sleeps until the next change, so it must miss none.
START_TEST(the_answers_hold_until_the_next_change)
{
	uint64_t seed = 13;
	for (int i = 0; i < 10000; i++) {
		uint64_t start_ms = unit_random(&seed) % 6;
		uint64_t end_ms = unit_random(&seed) % 6;
		struct policy policy = policy_of(start_ms, end_ms, i % 2);
		uint64_t now_ns = START_NS + unit_random(&seed) % 7 * NS_PER_MS;
		uint64_t next_ns = policy_next_change_ns(&policy, now_ns);
		ck_assert_uint_gt(next_ns, now_ns);
		ck_assert(policy_is_on(&policy, next_ns - 1) ==
			  policy_is_on(&policy, now_ns));
		ck_assert(policy_is_over(&policy, next_ns - 1) ==
			  policy_is_over(&policy, now_ns));
	}
}
END_TEST

static const struct {
	enum follow_mode mode;
	bool is_followed;
	const char *pattern, *path;
} follow_cases[] = {
	{ FOLLOW_ON, true, "^(cc1)$", "/bin/sh" },
	{ FOLLOW_OFF, false, "^(sh)$", "/bin/sh" },
	{ FOLLOW_MATCHING, true, "^(cc1.*|as)$", "/usr/lib/cc1plus" },
	{ FOLLOW_MATCHING, true, "^(cc1.*|as)$", "as" },
	{ FOLLOW_MATCHING, false, "^(cc1.*|as)$", "/bin/bash" },
	{ FOLLOW_MATCHING, false, "^(.*bin.*)$", "/bin/sh" },
	{ FOLLOW_MATCHING, false, "^((sh)$", "/bin/sh" },
	{ FOLLOW_MATCHING, true, NULL, "/bin/sh" },
};

START_TEST(programs_are_followed_by_their_file_names)
{
	struct follow_rule rule;
	follow_rule_init(&rule, follow_cases[_i].mode,
			 follow_cases[_i].pattern);
	ck_assert(follow_rule_allows(&rule, follow_cases[_i].path) ==
		  follow_cases[_i].is_followed);
	follow_rule_deinit(&rule);
}
END_TEST

SUITE(policy)
{
	tcase_add_test(tests, without_options_recording_is_always_on);
	tcase_add_test(tests, a_window_includes_its_start_and_not_its_end);
	tcase_add_test(tests, a_window_too_late_to_represent_does_not_wrap);
	tcase_add_test(tests, resuming_does_not_open_the_window);
	tcase_add_test(tests, nothing_resumes_after_a_stop);
	tcase_add_test(tests, the_answers_hold_until_the_next_change);
	tcase_add_loop_test(tests, programs_are_followed_by_their_file_names, 0,
			    ARRAY_SIZE(follow_cases));
}
