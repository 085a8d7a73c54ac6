#include "common/safe/recording/manifest.h"
#include "testsuite/unit/analyzer/synthetic.h"

static void begin_run(const char *descriptor)
{
	begin_experiment("a.er", descriptor);
	begin_image(100, IMAGE_EXECUTED, 0);
	add_usage(0, 0);
}

static void add_switch(double time_ms, uint64_t cpu_ms, bool paused)
{
	struct usage_record usage = { .reason = USAGE_SWITCH,
				      .paused = paused,
				      .user_ns = cpu_ms * NS_PER_MS };
	add_meta((struct meta_record){ RECORD_USAGE, .usage = usage }, time_ms);
}

static void add_count(double time_ms, struct counter_record record)
{
	add_meta((struct meta_record){ RECORD_COUNTER, .counter = record },
		 time_ms);
}

static void add_overflows(size_t count, const char *stack, uint32_t tag)
{
	for (size_t i = 0; i < count; i++)
		add_weighted((double)i, 100, stack, WEIGHT_FIRST_COUNTER + tag,
			     1000);
}

START_TEST(a_shortfall_goes_to_no_function)
{
	begin_run(CLOCK_ONLY);
	add_samples(0, 100, "ma");
	add_usage(600, 503);
	struct query *query = load_profile("a.er");
	assert_ms(query, "a", 400);
	assert_ms(query, "<unsampled>", 103);
	assert_ms(query, "<Total>", 503);
	ck_assert_uint_eq(exclusive_of(query, "samples", "<Total>"), 100);
	ck_assert_uint_eq(query->profile->notes.count, 0);
}
END_TEST

START_TEST(an_excess_is_scaled_down_to_the_nanosecond)
{
	begin_run(CLOCK_ONLY);
	add_samples(0, 200, "ma");
	add_samples(800, 100, "mb");
	add_usage(1300, 1001);
	struct query *query = load_profile("a.er");
	assert_ms(query, "<Total>", 1001);
	assert_ms(query, "<unsampled>", 0);
	ck_assert_uint_eq(exclusive_of(query, "totalcpu", "a"), 667333333);
	ck_assert(has_note(query, "scaled down by 17%"));
}
END_TEST

START_TEST(samples_after_the_last_record_stand)
{
	begin_run(CLOCK_ONLY);
	add_samples(0, 100, "ma");
	add_usage(401, 401);
	add_samples(401, 20, "mb");
	struct query *query = load_profile("a.er");
	assert_ms(query, "a", 400);
	assert_ms(query, "b", 80);
	assert_ms(query, "<unsampled>", 1);
}
END_TEST

START_TEST(paused_time_counts_nowhere)
{
	begin_run(CLOCK_ONLY);
	add_samples(0, 60, "ma");
	add_switch(250, 241, true);
	add_switch(1250, 1241, false);
	add_samples(1250, 60, "ma");
	add_usage(1500, 1483);
	add_waited_time(1490);
	struct query *query = load_profile("a.er");
	assert_ms(query, "<Total>", 483);
	assert_ms(query, "<unsampled>", 3);
}
END_TEST

START_TEST(usage_goes_on_across_exec_but_not_to_a_reused_pid)
{
	begin_run(CLOCK_ONLY);
	add_samples(0, 60, "ma");
	add_usage(250, 241);
	begin_image(100, IMAGE_EXECUTED, 251);
	add_usage(251, 243);
	add_samples(251, 60, "mb");
	add_usage(500, 485);
	begin_image(100, IMAGE_EXECUTED, 900);
	add_usage(900, 1);
	add_samples(900, 60, "mc");
	add_usage(1200, 242);
	struct query *query = load_profile("a.er");
	ck_assert_uint_eq(query->profile->processes.count, 2);
	assert_ms(query, "<Total>", 485 + 242);
}
END_TEST

// One in four of these gets a sample that is four times its life.
START_TEST(short_processes_are_reconciled_as_a_pool)
{
	begin_run(CLOCK_ONLY);
	for (uint32_t i = 0; i < 40; i++) {
		begin_image(200 + i, IMAGE_FORKED, 10.0 * i);
		add_usage(10.0 * i, 0);
		add_samples(10.0 * i, i % 4 == 0, "ma");
		add_usage(10.0 * i + 5, 1);
	}
	struct query *query = load_profile("a.er");
	assert_ms(query, "a", 40);
	assert_ms(query, "<unsampled>", 0);
}
END_TEST

START_TEST(the_run_has_the_larger_of_wait4_and_its_processes)
{
	static const struct {
		const char *descriptor;
		double waited_ms;
		uint64_t total_ms;
	} cases[] = {
		{ CLOCK_ONLY, 900, 900 }, // A descendant was not profiled.
		{ CLOCK_ONLY, 5, 401 }, // A daemon.
		{ "p:4000;", 900, 401 }, // Descendants were not asked for.
	};
	begin_run(cases[_i].descriptor);
	add_samples(0, 100, "ma");
	add_usage(401, 401);
	add_waited_time(cases[_i].waited_ms);
	struct query *query = load_profile("a.er");
	const struct run *run = &query->profile->runs.items[0];
	assert_ms(query, "a", 400);
	assert_ms(query, "<Total>", cases[_i].total_ms);
	ck_assert_uint_eq(run->user_ns + run->system_ns,
			  cases[_i].total_ms * NS_PER_MS);
}
END_TEST

// The digits of a figure say nothing of its source: 20 ms may be exact, and
// 23 ms an estimate.
START_TEST(only_the_kernels_own_figure_scales_samples_down)
{
	static const struct {
		enum time_source source;
		uint64_t cpu_ms, expected_ms;
	} cases[] = {
		{ TIME_SOURCE_GETRUSAGE, 20, 20 },
		{ TIME_SOURCE_CPU_CLOCK, 20, 20 },
		{ TIME_SOURCE_ESTIMATE, 20, 28 },
		{ TIME_SOURCE_ESTIMATE, 23, 28 },
	};
	begin_run("p:4000;");
	add_samples(0, 7, "ma");
	struct usage_record usage = { .reason = USAGE_END,
				      .user_ns = cases[_i].cpu_ms * NS_PER_MS,
				      .time_source = cases[_i].source };
	add_meta((struct meta_record){ RECORD_USAGE, .usage = usage }, 30);
	assert_ms(load_profile("a.er"), "a", cases[_i].expected_ms);
}
END_TEST

// After an exec, the ring engine's first record repeats its estimate.
START_TEST(an_unstated_source_follows_from_the_engine)
{
	static const struct {
		const char *engine;
		enum usage_reason reason;
		uint64_t cpu_ms, expected_ms;
	} cases[] = {
		{ "preload", USAGE_START, 20, 20 },
		{ "preload", USAGE_END, 0, 28 }, // getrusage() failed.
		{ "ring", USAGE_END, 20, 20 },
		{ "ring", USAGE_START, 23, 28 },
	};
	begin_run("p:4000;");
	manifest_append("a.er", MANIFEST_ENGINE, cases[_i].engine);
	add_samples(0, 7, "ma");
	struct usage_record usage = { .reason = cases[_i].reason,
				      .user_ns = cases[_i].cpu_ms * NS_PER_MS };
	add_meta((struct meta_record){ RECORD_USAGE, .usage = usage }, 30);
	assert_ms(load_profile("a.er"), "a", cases[_i].expected_ms);
}
END_TEST

START_TEST(a_shared_counter_is_scaled_by_its_time)
{
	uint64_t tid = _i ? 0 : 100; // For the whole run, or for the thread.
	begin_run(CYCLES_AND_INSTS);
	add_overflows(100, "ma", 0);
	add_overflows(300, "ma", 1);
	add_count(50, (struct counter_record){ 0, tid, 0, 50000, 200, 100 });
	add_count(400, (struct counter_record){ 0, tid, 0, 100500, 400, 200 });
	add_count(400, (struct counter_record){ 0, tid, 1, 300000, 400, 400 });
	struct query *query = load_profile("a.er");
	ck_assert_uint_eq(exclusive_of(query, "cycles", "a"), 200000);
	ck_assert_uint_eq(exclusive_of(query, "cycles", "<unsampled>"), 1000);
	ck_assert(has_note(query, "cycles ran for 50%"));
	ck_assert_ptr_null(profile_find_metric(query->profile, "totalcpu"));

	const struct call_tree *tree = query_tree(query, PER_FUNCTION);
	const struct metric *ipc = profile_find_metric(query->profile, "ipc");
	ck_assert_double_eq(
		metric_value(ipc, site_exclusive(tree, site_named(tree, "a"))),
		1.5);
	ck_assert_double_nan(
		metric_value(ipc, site_exclusive(tree, site_named(tree, "m"))));
}
END_TEST

START_TEST(a_counter_that_never_ran_has_no_column)
{
	begin_run("p:4000;" CYCLES_AND_INSTS);
	add_samples(0, 10, "ma");
	add_count(50, (struct counter_record){ 0, 100, 0, 0, 200, 0 });
	struct query *query = load_profile("a.er");
	ck_assert_ptr_null(profile_find_metric(query->profile, "cycles"));
	ck_assert_ptr_null(profile_find_metric(query->profile, "insts"));
	ck_assert_ptr_null(profile_find_metric(query->profile, "ipc"));
	ck_assert(has_note(query, "cycles was never scheduled"));
	ck_assert(has_note(query, "insts could not be opened"));
}
END_TEST

SUITE(reconcile)
{
	synthetic_add_fixture(tests);
	tcase_add_test(tests, a_shortfall_goes_to_no_function);
	tcase_add_test(tests, an_excess_is_scaled_down_to_the_nanosecond);
	tcase_add_test(tests, samples_after_the_last_record_stand);
	tcase_add_test(tests, paused_time_counts_nowhere);
	tcase_add_test(tests,
		       usage_goes_on_across_exec_but_not_to_a_reused_pid);
	tcase_add_test(tests, short_processes_are_reconciled_as_a_pool);
	tcase_add_loop_test(
		tests, the_run_has_the_larger_of_wait4_and_its_processes, 0, 3);
	tcase_add_loop_test(
		tests, only_the_kernels_own_figure_scales_samples_down, 0, 4);
	tcase_add_loop_test(tests, an_unstated_source_follows_from_the_engine,
			    0, 4);
	tcase_add_loop_test(tests, a_shared_counter_is_scaled_by_its_time, 0,
			    2);
	tcase_add_test(tests, a_counter_that_never_ran_has_no_column);
}
