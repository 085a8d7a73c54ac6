#include <sys/stat.h>

#include "analyzer/input/open/group.h"
#include "common/safe/recording/manifest.h"
#include "testsuite/unit/analyzer/input/sample_list.h"
#include "testsuite/unit/unit.h"

#define HEADING "#analyzer experiment group\n"

static struct experiments list;

static void close_all(void)
{
	vector_for_each(experiment, &list)
		experiment_destroy(*experiment);
	vector_deinit(&list);
}

static void write_text(const char *path, const char *text)
{
	write_input(path, text, strlen(text));
}

static void make_experiment(const char *path, const char *lines)
{
	ck_assert_int_eq(mkdir(path, 0777), 0);
	AUTO_FREE char *manifest = concat(path, "/manifest", NULL);
	AUTO_FREE char *text = concat("erprof-experiment: 1.1\n", lines, NULL);
	write_text(manifest, text);
}

static void check_refusal(const char *path, const char *cause)
{
	struct error *err = experiments_open(path, &list);
	ck_assert_ptr_nonnull(err);
	ck_assert_msg(strstr(error_message(err), cause), "%s",
		      error_message(err));
	error_destroy(err);
}

START_TEST(members_are_sought_beside_the_group_and_then_here)
{
	ck_assert_int_eq(mkdir("runs", 0777), 0);
	make_experiment("runs/a.er", "");
	make_experiment("a.er", "");
	make_experiment("b.er", "");
	write_text("runs/all.erg", HEADING "a.er \t\r\n\n# a remark\nb.er");
	ck_assert_ok(experiments_open("runs/all.erg", &list));
	ck_assert_uint_eq(list.count, 2);
	ck_assert_str_eq(list.items[0]->path, "runs/a.er");
	ck_assert_str_eq(list.items[1]->path, "b.er");
}
END_TEST

START_TEST(an_empty_broken_or_circular_group_is_refused)
{
	write_text("empty.erg", HEADING);
	check_refusal("empty.erg", "lists no experiment");
	write_text("broken.erg", HEADING "gone.er\n");
	check_refusal("broken.erg", "broken.erg: gone.er: no such experiment");
	write_text("circle.erg", HEADING "circle.erg\n");
	check_refusal("circle.erg", "not an experiment");
}
END_TEST

START_TEST(a_job_gives_its_readable_parts_in_order_of_rank)
{
	make_experiment("job.er", "ranks: 3\n");
	check_refusal("job.er", "none of its ranks");

	make_experiment("job.er/rank.10", "rank: 10\n");
	make_experiment("job.er/rank.2", "rank: 2\n");
	ck_assert_int_eq(mkdir("job.er/rank.1", 0777), 0);
	ck_assert_ok(experiments_open("job.er", &list));
	ck_assert_uint_eq(list.count, 2);
	ck_assert(list.items[0]->rank == 2 && list.items[1]->rank == 10);
	ck_assert(experiment_has_note(list.items[0], "Only 2 of the 3 ranks"));
	ck_assert(experiment_has_note(list.items[0],
				      "rank.1: not an experiment"));
	ck_assert_ptr_nonnull(
		strstr(list.items[1]->binaries_path, "/job.er/archive"));
}
END_TEST

START_TEST(the_command_is_quoted_as_a_shell_needs)
{
	struct experiment *experiment = experiment_create("");
	vector_push(&list, experiment);
	static const char *const words[] = { "./app", "", "a b", "it's" };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		vector_push(&experiment->facts,
			    (struct fact){ MANIFEST_ARGUMENT, words[i] });
	AUTO_FREE char *command = experiment_command(experiment);
	ck_assert_str_eq(command, "./app '' 'a b' 'it'\\''s'");
}
END_TEST

START_TEST(notes_are_neither_repeated_nor_endless)
{
	struct notes notes = { 0 };
	for (int i = 0; i < 4 * MAX_NOTES; i++)
		notes_add(&notes, "%d", i / 2);
	ck_assert_uint_eq(notes.count, MAX_NOTES + 1);
	ck_assert_str_eq(notes.items[1], "1");
	ck_assert_str_eq(notes.items[MAX_NOTES], "Further notes are left out.");
	notes_deinit(&notes);
}
END_TEST

SUITE(experiments)
{
	tcase_add_checked_fixture(tests, NULL, close_all);
	tcase_add_test(tests,
		       members_are_sought_beside_the_group_and_then_here);
	tcase_add_test(tests, an_empty_broken_or_circular_group_is_refused);
	tcase_add_test(tests, a_job_gives_its_readable_parts_in_order_of_rank);
	tcase_add_test(tests, the_command_is_quoted_as_a_shell_needs);
	tcase_add_test(tests, notes_are_neither_repeated_nor_endless);
}
