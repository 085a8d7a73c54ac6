#include <math.h>

#include "hwctables/study/study.h"
#include "testsuite/unit/unit.h"

static const double counts[MAX_FORMULA_EVENTS] = { 12, 3, 0, NAN };

static double evaluate(const char *text, char *reason_ret)
{
	struct formula *formula = NULL;
	ck_assert_ok(formula_parse(text, &formula));
	const char *reason = "";
	double value = formula_evaluate(formula, counts, &reason);
	if (reason_ret)
		stpcpy(reason_ret, reason);
	formula_destroy(formula);
	return value;
}

static const struct {
	const char *text;
	double value;
} values[] = {
	{ "1+2*3", 7 },
	{ "(1 + 2) * 3", 9 },
	{ "a-b-1", 8 },
	{ "a/b/2", 2 },
	{ "a * -b", -36 },
	{ "a + A", 24 },
	{ "min(a, b, 7) + MAX(1, 2)", 5 },
	{ "1e3 + .5 + 0x10", 1016.5 },
	{ "page-faults-cycles:u", 9 },
	{ "L1-dcache-load-misses / EXE.2_PORTS", 4 },
	{ "{cpu/event=1,inv/} / r8~cmask=1", 4 },
};

START_TEST(arithmetic_follows_the_usual_rules)
{
	ck_assert_double_eq(evaluate(values[_i].text, NULL), values[_i].value);
}
END_TEST

START_TEST(what_is_not_available_has_a_reason)
{
	char reason[64];
	ck_assert(isnan(evaluate("max(0, a * b / (2 * c))", reason)));
	ck_assert_str_eq(reason, "division by zero: (2 * c) is 0");
	ck_assert(isnan(evaluate("min(a + b + c, 0 * d)", reason)));
	ck_assert_str_eq(reason, "d was not counted");
}
END_TEST

static const char *const mistakes[][2] = {
	{ "", "column 1 " },	   { "a +", "column 4 " },
	{ "a b", "column 3 " },	   { "(a", "column 3 " },
	{ "a)", "column 2 " },	   { "1 + log(a)", "column 5 " },
	{ "min(a)", "column 6 " }, { "a * * b", "column 5 " },
	{ "{a", "column 3 " },
};

START_TEST(a_syntax_error_has_its_column)
{
	struct formula *formula;
	struct error *err = formula_parse(mistakes[_i][0], &formula);
	ck_assert(err);
	ck_assert_msg(strstr(error_message(err), mistakes[_i][1]), "%s",
		      error_message(err));
	error_destroy(err);
}
END_TEST

START_TEST(a_study_reads_back_from_its_definition)
{
	static const char *const pieces[] = { "a", "2", "ipc", "+",    "-", "*",
					      "/", "(", ")",   "min(", ",", "{",
					      "}", "=", ">",   "<=",   " " };
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	struct problem problem;
	ck_assert(catalog_open("generic", &catalog, &problem));
	uint64_t seed = 5, accepted = 0;
	for (int i = 0; i < 4000; i++) {
		char text[64], *end = text;
		for (int n = 0; n <= i % 7; n++)
			end = stpcpy(end, pieces[unit_random(&seed) %
						 ARRAY_SIZE(pieces)]);
		AUTO(study_list_deinit) struct study_list list = { 0 };
		error_destroy(study_list_add_formula(&list, catalog, text));
		if (!list.count)
			continue;
		accepted++;
		AUTO_FREE char *first = study_definition(list.items);
		ck_assert_ok(study_list_add_formula(&list, NULL, first));
		AUTO_FREE char *second = study_definition(list.items);
		ck_assert_str_eq(first, second);
	}
	ck_assert_uint_gt(accepted, 100);
}
END_TEST

START_TEST(thresholds_are_strict_or_not_as_written)
{
	AUTO(study_list_deinit) struct study_list list = { 0 };
	ck_assert_ok(study_list_add_formula(&list, NULL, "x = a >= 2"));
	ck_assert_ok(study_list_add_formula(&list, NULL, "y=a<2"));
	ck_assert_ok(study_list_add_formula(&list, NULL, "a"));
	const struct study *s = list.items;
	ck_assert(study_flags(s, 2) && study_flags(s, 3) &&
		  !study_flags(s, 1) && !study_flags(s, NAN));
	ck_assert(!study_flags(s + 1, 2) && study_flags(s + 1, 1) &&
		  !study_flags(s + 2, 1));
}
END_TEST

SUITE(formula)
{
	tcase_add_loop_test(tests, arithmetic_follows_the_usual_rules, 0,
			    ARRAY_SIZE(values));
	tcase_add_test(tests, what_is_not_available_has_a_reason);
	tcase_add_loop_test(tests, a_syntax_error_has_its_column, 0,
			    ARRAY_SIZE(mistakes));
	tcase_add_test(tests, a_study_reads_back_from_its_definition);
	tcase_add_test(tests, thresholds_are_strict_or_not_as_written);
}
