#include "analyzer/cli/script.h"
#include "testsuite/unit/unit.h"

// A line, and its command and arguments with bars between; or a part of the
// error.
static const char *const lines[][2] = {
	{ "fu", "functions" },
	{ "  LIM 5 # and more", "limit|5" },
	{ "limit 5 and more", "takes only N" },
	{ "-ctree", "calltree" },
	{ "exp", "experiment_list" }, // Not export, which is ours.
	{ "expo folded 'a b'", "export|folded|a b" },
	{ "foc x y", "focus|x y" },
	{ "ignore x", "ignore|x" },
	{ "header", "header" },
	{ "header 2", "header|2" },
	{ "csingle f(int, char) const 2 # why",
	  "csingle|f(int, char) const|2" },
	{ "csingle \"a b\" 3", "csingle|a b|3" },
	{ "filters FNAME(\"a\\.b\") SOME IN USTACK && THRID == 1",
	  "filters|FNAME(\"a\\.b\") SOME IN USTACK && THRID == 1" },
	{ "indxobj_define T \"TSTAMP / 2\"", "indxobj_define|T|TSTAMP / 2" },
	{ "f", "ambiguous" },
	{ "thr", "ambiguous" },
	{ "fucntions", "did you mean 'functions'" },
	{ "pathmap /old", "needs OLD NEW" },
};

START_TEST(a_line_gives_its_command_or_a_usage_error)
{
	struct invocation call;
	struct error *err = parse_line(lines[_i][0], &call);
	if (err) {
		ck_assert_msg(strstr(error_message(err), lines[_i][1]), "%s",
			      error_message(err));
		ck_assert_int_eq(error_exit_status(err), 2);
	} else {
		AUTO_FREE char *text = xstrdup(call.command->name);
		for (char **arg = call.args; *arg; arg++)
			text = reconcat(text, text, "|", *arg, NULL);
		ck_assert_str_eq(text, lines[_i][1]);
	}
	error_destroy(err);
	freeargv(call.args);
}
END_TEST

START_TEST(random_lines_give_a_whole_command_or_an_error)
{
	static const char *const pieces[] = { "csingle", "pathmap", "header",
					      " ",	 " ",	    "\"",
					      "'",	 "#",	    "2",
					      "-",	 "\t",	    "\xff" };
	uint64_t seed = 2;
	for (int round = 0; round < 5000; round++) {
		AUTO_FREE char *line = xstrdup("");
		for (uint64_t n = unit_random(&seed) % 8; n > 0; n--)
			line = reconcat(
				line, line,
				pieces[unit_random(&seed) % ARRAY_SIZE(pieces)],
				NULL);
		struct invocation call;
		struct error *err = parse_line(line, &call);
		if (!err && call.command)
			ck_assert_uint_ge(countargv(call.args),
					  command_required_count(call.command));
		error_destroy(err);
		freeargv(call.args);
	}
}
END_TEST

START_TEST(each_name_finds_its_own_row)
{
	for (const struct command *row = command_table; row->help; row++) {
		const struct command *found;
		if (!row->name)
			continue;
		ck_assert_ok(command_find(row->name, &found));
		ck_assert_msg(found == row, "%s is there twice", row->name);
	}
}
END_TEST

START_TEST(a_row_has_what_its_handling_of_inputs_needs)
{
	for (const struct command *row = command_table; row->help; row++) {
		ck_assert_msg(row->compare ? row->inputs != INPUTS_UNUSED
					   : row->inputs != INPUTS_COMPARED,
			      "%s", row->name);
		ck_assert_msg(!row->except_for || command_required_count(row),
			      "%s", row->name);
		ck_assert_msg(!row->inputs ||
				      !(row->flags & COMMAND_NO_PROFILE),
			      "%s", row->name);
	}
}
END_TEST

SUITE(command)
{
	tcase_add_loop_test(tests, a_line_gives_its_command_or_a_usage_error, 0,
			    ARRAY_SIZE(lines));
	tcase_add_test(tests, random_lines_give_a_whole_command_or_an_error);
	tcase_add_test(tests, each_name_finds_its_own_row);
	tcase_add_test(tests, a_row_has_what_its_handling_of_inputs_needs);
}
