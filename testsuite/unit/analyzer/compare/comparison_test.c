// Simulated runs of a program with three functions of a second each.
#include "analyzer/compare/comparison.h"

#include <stdio.h>

#include "analyzer/compare/statistics.h"
#include "testsuite/unit/analyzer/synthetic.h"

enum {
	COMPARISONS = 100
};

struct simulation {
	double period_ms;
	bool mixed; // The functions alternate far faster than samples come.
	double noise; // Each function's time is off by up to this share.
	double drift; // And all of them together by up to this.
	double slowdown; // Of "b".
};

static uint64_t seed;

static double uniform(void)
{
	return (double)(unit_random(&seed) >> 11) * 0x1p-53;
}

static void simulate(const char *path, struct simulation run)
{
	static const char *const stacks[] = { "mxa", "mxb", "myc" };
	double ends_ms[3], total_ms = 0;
	double stage_ms = 1000 * (1 + run.drift * (2 * uniform() - 1));
	for (size_t i = 0; i < 3; i++)
		ends_ms[i] = total_ms += stage_ms *
					 (1 + (i == 1) * run.slowdown) *
					 (1 + run.noise * (2 * uniform() - 1));
	begin_experiment(path, CLOCK_ONLY);
	begin_image(100, IMAGE_EXECUTED, 0);
	double phase = uniform();
	for (int step = 0; (step + phase) * run.period_ms < total_ms; step++) {
		double time_ms = (step + phase) * run.period_ms;
		double place = run.mixed ? uniform() * total_ms : time_ms;
		add_weighted(
			time_ms, 100,
			stacks[(place > ends_ms[0]) + (place > ends_ms[1])],
			WEIGHT_USER_NS, (uint64_t)(run.period_ms * NS_PER_MS));
	}
}

static struct comparison *compare(const char *paths)
{
	struct query *query = load_profile(paths);
	struct comparison_options options = {
		.granularity = PER_FUNCTION,
		.metric = profile_find_metric(query->profile, "totalcpu"),
		.noise = -1,
	};
	struct comparison *comparison;
	ck_assert_ok(comparison_create(query, options, &comparison));
	return comparison;
}

static struct comparison *compare_new_pair(struct simulation run)
{
	static unsigned count;
	char base[32], other[32], both[64];
	snprintf(base, sizeof(base), "%u.er", count++);
	snprintf(other, sizeof(other), "%u.er", count++);
	snprintf(both, sizeof(both), "%s %s", base, other);
	simulate(other, run);
	run.slowdown = 0;
	simulate(base, run);
	return compare(both);
}

static struct verdict judge(const struct comparison *comparison,
			    const char *function)
{
	return comparison_judge(comparison, QUANTITY_EXCLUSIVE,
				site_named(comparison->tree, function), 1);
}

static bool flags_anything(const struct comparison *comparison)
{
	for (size_t site = 0; site < comparison->tree->sites.count; site++)
		if (comparison_judge(comparison, QUANTITY_EXCLUSIVE, site, 1)
			    .significant)
			return true;
	return false;
}

static const struct simulation programs[] = {
	{ .period_ms = 4, .noise = 0.02, .drift = 0.07 },
	{ .period_ms = 1, .mixed = true, .noise = 0.02 },
	{ .period_ms = 4, .mixed = true, .noise = 0.02 },
};

START_TEST(a_program_equals_itself)
{
	seed = 1;
	int flagged = 0;
	for (int i = 0; i < COMPARISONS; i++) {
		struct comparison *comparison = compare_new_pair(programs[_i]);
		flagged += flags_anything(comparison);
		comparison_destroy(comparison);
	}
	ck_assert_int_le(flagged, COMPARISONS / 20);
}
END_TEST

// Not for the last program: its 750 samples cannot show such a change reliably.
START_TEST(a_function_20_percent_slower_is_found)
{
	seed = 2;
	struct simulation run = programs[_i];
	run.slowdown = 0.2;
	int found = 0;
	for (int i = 0; i < COMPARISONS; i++) {
		struct comparison *comparison = compare_new_pair(run);
		found += judge(comparison, "b").significant;
		comparison_destroy(comparison);
	}
	ck_assert_int_ge(found, COMPARISONS - COMPARISONS / 20);
}
END_TEST

START_TEST(the_stated_error_is_the_real_one)
{
	seed = 3;
	struct simulation run = { .period_ms = 4, .mixed = true };
	struct comparison *comparison = compare_new_pair(run);
	double binomial_ms = 4 * sqrt(750 * (1.0 / 3) * (2.0 / 3));
	ck_assert_double_eq_tol(judge(comparison, "a").base_error / NS_PER_MS,
				binomial_ms, 0.12 * binomial_ms);
	struct verdict caller =
		comparison_judge(comparison, QUANTITY_INCLUSIVE,
				 site_named(comparison->tree, "x"), 1);
	ck_assert_double_eq_tol(caller.base_error / NS_PER_MS, binomial_ms,
				0.12 * binomial_ms);
	comparison_destroy(comparison);
}
END_TEST

START_TEST(the_total_follows_a_function_and_names_its_path)
{
	struct comparison *comparison = compare_new_pair(
		(struct simulation){ .period_ms = 4, .slowdown = 0.2 });
	struct verdict total = judge(comparison, "<Total>");
	ck_assert(total.significant && total.delta < total.threshold);
	ck_assert(!judge(comparison, "a").significant);

	struct hot_path path = comparison_explain(comparison, 1);
	ck_assert_uint_ge(path.count, 2);
	const struct path_frame *last = &path.items[path.count - 1];
	ck_assert_uint_eq(last->site, site_named(comparison->tree, "b"));
	ck_assert_uint_eq(last[-1].site, site_named(comparison->tree, "x"));
	vector_deinit(&path);
	comparison_destroy(comparison);
}
END_TEST

static void simulate_group(const char *name, int count, struct simulation run)
{
	FILE *group = fopen(name, "w");
	ck_assert_ptr_nonnull(group);
	fputs("#analyzer experiment group\n", group);
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = xasprintf("%s.%d.er", name, i);
		fprintf(group, "%s\n", path);
		simulate(path, run);
	}
	fclose(group);
}

START_TEST(several_runs_replace_the_assumed_noise)
{
	seed = 4;
	struct simulation run = { .period_ms = 4, .noise = _i ? 0.3 : 0.01 };
	simulate_group("a.erg", 4, run);
	run.slowdown = _i ? 0.12 : 0.07;
	simulate_group("b.erg", 6, run);
	struct comparison *comparison = compare("a.erg b.erg");
	struct verdict verdict = judge(comparison, "b");
	ck_assert_double_eq_tol(verdict.base / NS_PER_MS, 1000,
				1000 * run.noise + 4);
	ck_assert(_i ? verdict.threshold > 0.2 * verdict.base
		     : verdict.significant);
	comparison_destroy(comparison);
}
END_TEST

START_TEST(critical_values_match_the_tables)
{
	double z = normal_critical_value(0.01);
	ck_assert_double_eq_tol(z, 2.5758, 1e-4);
	ck_assert_double_eq_tol(student_critical_value(z, 4), 4.604, 0.14);
	ck_assert_double_eq_tol(student_critical_value(z, 10), 3.169, 0.02);
	ck_assert_double_eq_tol(student_critical_value(z, 60), 2.660, 0.01);
}
END_TEST

SUITE(comparison)
{
	synthetic_add_fixture(tests);
	tcase_add_loop_test(tests, a_program_equals_itself, 0, 3);
	tcase_add_loop_test(tests, a_function_20_percent_slower_is_found, 0, 2);
	tcase_add_test(tests, the_stated_error_is_the_real_one);
	tcase_add_test(tests, the_total_follows_a_function_and_names_its_path);
	tcase_add_loop_test(tests, several_runs_replace_the_assumed_noise, 0,
			    2);
	tcase_add_test(tests, critical_values_match_the_tables);
}
