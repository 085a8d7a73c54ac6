#include <jansson.h>

#include "analyzer/table/print.h"
#include "common/base/text.h"
#include "testsuite/unit/unit.h"

static char *printed(const struct report *report, enum print_mode mode,
		     size_t width)
{
	char *text;
	size_t size;
	struct printer printer = { .out = open_memstream(&text, &size),
				   .mode = mode,
				   .delimiter = ',',
				   .width = width };
	print_report(&printer, report);
	fclose(printer.out);
	return text;
}

static struct report time_table(bool shows_percent)
{
	struct report report = { .name = "functions" };
	report_add_column(&report, (struct column){
					   .key = "e.totalcpu",
					   .heading = "Total CPU Time",
					   .brief_heading = "Total CPU",
					   .flavor = "Exclusive",
					   .unit = "sec.",
					   .shows_percent = shows_percent,
					   .is_sort_key = true,
				   });
	report_add_column(&report, (struct column){ .key = "name",
						    .heading = "Name",
						    .is_name = true });
	return report;
}

static void add_time(struct report *report, struct row row, double seconds,
		     const char *name)
{
	struct cell *cells = report_add_row(report, row);
	cells[0] = cell_real(seconds);
	cells[0].has_percent = !isnan(seconds);
	cells[0].percent = seconds / 0.21 * 100;
	cells[1] = cell_text(name);
}

// The expected columns are those that gprofng 2.40 prints.
START_TEST(text_has_the_columns_of_gprofng)
{
	AUTO(report_deinit) struct report report = time_table(true);
	add_time(&report, (struct row){ 0 }, 0.21, "<Total>");
	add_time(&report, (struct row){ .starred = true }, 0, "big");
	add_time(&report,
		 (struct row){ .kind = ROW_RULE, .caption = "Callees" }, 0,
		 NULL);
	add_time(&report, (struct row){ 0 }, 0.15, "leaf");
	AUTO_FREE char *text = printed(&report, PRINT_TEXT, 0);
	ck_assert_str_eq(text, "Excl. Total    Name\n"
			       "CPU\n"
			       " sec.      %\n"
			       "0.210 100.00   <Total>\n"
			       "0.      0.    *big\n"
			       "============== Callees\n"
			       "0.150  71.43   leaf\n\n");
}
END_TEST

START_TEST(a_lone_value_has_its_unit_in_the_heading)
{
	AUTO(report_deinit) struct report report = time_table(false);
	add_time(&report, (struct row){ 0 }, 0, "<Total>");
	AUTO_FREE char *text = printed(&report, PRINT_TEXT, 0);
	ck_assert_str_eq(text, "Excl.      Name\n"
			       "Total\n"
			       "CPU sec.\n"
			       "0.         <Total>\n\n");
}
END_TEST

START_TEST(a_tree_joins_siblings_with_bars)
{
	AUTO(report_deinit) struct report report = time_table(false);
	report.layout = LAYOUT_TREE;
	add_time(&report, (struct row){ .depth = 0 }, 1, "main");
	add_time(&report, (struct row){ .depth = 1, .has_next_sibling = true },
		 1, "big");
	add_time(&report, (struct row){ .depth = 2 }, 1, "leaf");
	add_time(&report, (struct row){ .depth = 1 }, 1, "small");
	add_time(&report, (struct row){ .depth = 2 }, 1, "leaf");
	AUTO_FREE char *text = printed(&report, PRINT_TEXT, 0);
	ck_assert_str_eq(strstr(text, "1.000"), "1.000      +-main\n"
						"1.000        +-big\n"
						"1.000        |  +-leaf\n"
						"1.000        +-small\n"
						"1.000          +-leaf\n\n");
}
END_TEST

START_TEST(a_deep_tree_takes_space_in_proportion)
{
	AUTO(report_deinit) struct report report = time_table(false);
	report.layout = LAYOUT_TREE;
	for (uint32_t depth = 0; depth < 5000; depth++)
		add_time(&report, (struct row){ .depth = depth }, 1, "f");
	AUTO_FREE char *text = printed(&report, PRINT_TEXT, 0);
	ck_assert_ptr_nonnull(strstr(text, "+-[4999] f\n"));
	ck_assert_uint_lt(strlen(text), 5000UL * 600);
}
END_TEST

START_TEST(what_was_not_measured_is_never_a_number)
{
	static const char *const expected[] = {
		[PRINT_TEXT] = "\n   -          f\n",
		[PRINT_DELIMITED] = "\n\"\",\"\",\"f\"\n",
		[PRINT_HTML] = "<td>-</td><td></td>",
		[PRINT_CSV] = "e.totalcpu,name\n,f\n",
		[PRINT_JSON] = "{\"e.totalcpu\":null,\"name\":\"f\"}",
	};
	AUTO(report_deinit) struct report report = time_table(true);
	add_time(&report, (struct row){ 0 }, NAN, "f");
	AUTO_FREE char *text = printed(&report, _i, 0);
	ck_assert_msg(strstr(text, expected[_i]), "%s", text);
}
END_TEST

START_TEST(no_cell_is_a_formula)
{
	static const char *const cases[][2] = {
		{ "=1+1", "'=1+1" },
		{ "+x", "'+x" },
		{ "-[View draw]", "\"'-[View draw]\"" },
		{ "@SUM(1)", "'@SUM(1)" },
		{ " =1", "\"' =1\"" },
		{ "\t=1", "\\x09=1" },
		{ "a;=1", "\"a;=1\"" },
		{ "a\",=1", "\"a\"\",=1\"" },
	};
	AUTO(report_deinit) struct report report = time_table(false);
	add_time(&report, (struct row){ 0 }, 0.5, cases[_i][0]);
	AUTO_FREE char *text = printed(&report, PRINT_CSV, 0);
	AUTO_FREE char *expected =
		xasprintf("e.totalcpu,name\n0.5,%s\n", cases[_i][1]);
	ck_assert_str_eq(text, expected);
}
END_TEST

static void check_lines(char *text, size_t width)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		AUTO_FREE char *printable = text_printable(line);
		ck_assert_str_eq(line, printable);
		ck_assert_uint_le(text_width(line), width);
	}
}

START_TEST(any_name_is_safe_in_every_mode)
{
	uint64_t seed = 1;
	for (int round = 0; round < 300; round++) {
		char name[200] = "<b>\xc3\xa9";
		size_t length = unit_random(&seed) % sizeof(name);
		for (size_t i = strlen(name); i < length; i++)
			name[i] = (char)(1 + unit_random(&seed) % 255);
		AUTO(report_deinit) struct report report = time_table(true);
		add_time(&report, (struct row){ 0 }, 0.1, name);
		AUTO_FREE char *text = printed(&report, _i, 80);

		if (_i == PRINT_JSON) {
			json_auto_t *parsed = json_loads(text, 0, NULL);
			ck_assert_ptr_nonnull(parsed);
			ck_assert_str_eq(strchr(text, '\n'), "\n");
		}
		if (_i == PRINT_HTML)
			ck_assert_ptr_null(strstr(text, "<b>"));
		check_lines(text, _i == PRINT_TEXT ? 80 : SIZE_MAX);
	}
}
END_TEST

START_TEST(real_numbers_are_rounded_as_printf_does)
{
	uint64_t seed = 3;
	for (int i = 0; i < 20000; i++) {
		struct column column = { .decimals = 1 + i % 7 };
		double digits =
			(double)(1 + (unit_random(&seed) >> (10 + i % 50)));
		struct cell cell = cell_real(digits / (i % 2 ? 2000 : 1e9));
		AUTO_FREE char *ours = format_value(&column, &cell, false);
		AUTO_FREE char *theirs =
			xasprintf("%.*f", column.decimals, cell.real);
		if (strcmp(ours, theirs) != 0)
			ck_abort_msg("%s is not %s", ours, theirs);
	}
}
END_TEST

SUITE(print)
{
	tcase_add_test(tests, real_numbers_are_rounded_as_printf_does);
	tcase_add_test(tests, text_has_the_columns_of_gprofng);
	tcase_add_test(tests, a_lone_value_has_its_unit_in_the_heading);
	tcase_add_test(tests, a_tree_joins_siblings_with_bars);
	tcase_add_test(tests, a_deep_tree_takes_space_in_proportion);
	tcase_add_loop_test(tests, what_was_not_measured_is_never_a_number,
			    PRINT_TEXT, PRINT_JSON + 1);
	tcase_add_loop_test(tests, no_cell_is_a_formula, 0, 8);
	tcase_add_loop_test(tests, any_name_is_safe_in_every_mode, PRINT_TEXT,
			    PRINT_JSON + 1);
}
