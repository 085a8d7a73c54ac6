#include "analyzer/input/open/formats.h"
#include "testsuite/unit/analyzer/input/sample_list.h"
#include "testsuite/unit/unit.h"

static struct error *open_text(const char *text, struct experiment **ret)
{
	write_input("counts.txt", text, strlen(text));
	return experiment_open("counts.txt", ret);
}

START_TEST(each_number_gets_its_event_cpu_and_interval)
{
	struct experiment *experiment;
	ck_assert_ok(open_text(
		"\xef\xbb\xbfRun 3 of the test\r\n"
		"# s/00/cycles s/00/misses s/02/CYCLES s/02/misses\r\n"
		"  1 2 3 4\r\n\r\n# a remark\r\n"
		"# s/00/cycles s/00/misses s/02/cycles s/02/misses\r\n"
		"  5 6 7\t8",
		&experiment));
	const struct counts *counts = &experiment->counts;
	ck_assert(counts->counters.count == 2 && counts->intervals.count == 2 &&
		  counts->readings.count == 8);
	ck_assert_str_eq(counts->counters.items[1].name, "misses");
	for (uint32_t i = 0; i < 8; i++) {
		const struct counts_reading *got = &counts->readings.items[i];
		ck_assert(got->raw == i + 1 && got->counter == i % 2 &&
			  got->cpu == (int)(i & 2) && got->interval == i / 4);
	}
	ck_assert(experiment->has_pmcstat_names && !experiment->notes.count);
	experiment_destroy(experiment);
}
END_TEST

static const struct {
	const char *text;
	size_t rows;
	const char *note; // NULL for none.
} accepted[] = {
	{ "# p/a p/b\n1 2\n3", 1, "cut short" },
	{ "# p/a p/b\n10 20 \n30 4", 1, "cut short" },
	{ "# p/a p/b\n10 20 \n30 40 ", 2, NULL },
	{ "# p/a p/b\n1 2\n# p/a p", 1, NULL },
	{ "# p/a\n1\n2\n3\n4\n", 4, "running totals" },
	{ "# p/a\n1\n2\n3\n", 3, NULL },
	{ "# p/a\n1\n2\n2\n4\n", 4, NULL },
};

START_TEST(cut_rows_and_running_totals_are_noted)
{
	struct experiment *experiment;
	ck_assert_ok(open_text(accepted[_i].text, &experiment));
	ck_assert_uint_eq(experiment->counts.intervals.count,
			  accepted[_i].rows);
	ck_assert(accepted[_i].note
			  ? experiment_has_note(experiment, accepted[_i].note)
			  : !experiment->notes.count);
	experiment_destroy(experiment);
}
END_TEST

static const char *const refused[][2] = {
	{ "# p/a\n", "no counts" },
	{ "1 2\n# p/a p/b\n", "line 1: counts come before" },
	{ "# p/a p/b\n1\n", "line 2: 1 values under 2" },
	{ "# p/a\n-1\n", "'-1' is not a count" },
	{ "# p/a\n1,000\n", "'1,000' is not a count" },
	{ "# p/a\n18446744073709551616\n", "is not a count" },
	{ "# s/x/a\n1\n", "is not a heading" },
	{ "# p/a p/A\n1 2\n", "two columns" },
	{ "# s/00/a s/01/b\n1 2\n", "same CPUs" },
	{ "# s/00/a p/a\n1 2\n", "same CPUs" },
	{ "# p/a\n1\n# p/b\n2\n", "line 3: this heading differs" },
	{ "# p/a p/b\n1 2\n# p/a\n", "shorter" },
};

START_TEST(bad_text_is_refused_with_its_cause)
{
	struct experiment *experiment;
	struct error *err = open_text(refused[_i][0], &experiment);
	ck_assert_ptr_nonnull(err);
	ck_assert_msg(strstr(error_message(err), refused[_i][1]), "%s",
		      error_message(err));
	error_destroy(err);
}
END_TEST

SUITE(pmcstat)
{
	tcase_add_test(tests, each_number_gets_its_event_cpu_and_interval);
	tcase_add_loop_test(tests, cut_rows_and_running_totals_are_noted, 0,
			    ARRAY_SIZE(accepted));
	tcase_add_loop_test(tests, bad_text_is_refused_with_its_cause, 0,
			    ARRAY_SIZE(refused));
}
