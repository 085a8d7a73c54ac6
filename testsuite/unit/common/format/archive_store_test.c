#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/format/archive_store.h"
#include "testsuite/unit/unit.h"

static void put(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");
	ck_assert_ptr_nonnull(file);
	fputs(text, file);
	ck_assert_int_eq(fclose(file), 0);
}

static void assert_holds(const char *path, const char *text)
{
	AUTO_FREE char *got = NULL;
	ck_assert_ok(file_read(AT_FDCWD, path, 100, &got, NULL));
	ck_assert_str_eq(got, text);
}

static struct archive_store new_store(void)
{
	ck_assert_int_eq(mkdir("a.er", 0700), 0);
	put("original", "first");
	return (struct archive_store){ .folder = "a.er/archive" };
}

START_TEST(a_copy_is_private_keeps_its_time_and_is_never_replaced)
{
	struct archive_store store = new_store();
	const struct timespec times[] = { { 1000, 0 }, { 2000, 0 } };
	ck_assert_int_eq(utimensat(AT_FDCWD, "original", times, 0), 0);
	ck_assert_ok(archive_store_add_file(&store, "x", "original"));
	put("original", "second");
	ck_assert_ok(archive_store_add_file(&store, "x", "original"));

	assert_holds("a.er/archive/x", "first");
	ck_assert_uint_eq(store.added_files, 1);
	ck_assert_uint_eq(store.added_bytes, 5);
	struct stat status;
	ck_assert_int_eq(stat("a.er/archive/x", &status), 0);
	ck_assert_int_eq(status.st_mtime, 2000);
	ck_assert_uint_eq(status.st_mode & 0777, 0600);
}
END_TEST

START_TEST(what_a_killed_writer_left_does_not_keep_a_file_out)
{
	struct archive_store store = new_store();
	store.is_shared = _i;
	ck_assert_ok(archive_store_prepare(&store));
	put("a.er/archive/x.try0.tmp", "fi");
	put("whole", "finished");
	ck_assert_ok(archive_store_add_file(&store, "x", "whole"));
	assert_holds("a.er/archive/x", "finished");
	ck_assert_int_eq(access("a.er/archive/x.try0.tmp", F_OK) == 0,
			 !store.is_shared);
}
END_TEST

START_TEST(a_shared_store_leaves_a_file_to_a_live_writer)
{
	struct archive_store store = new_store();
	store.is_shared = true;
	ck_assert_ok(archive_store_prepare(&store));
	put("a.er/archive/x.try0.tmp", "theirs");
	if (fork() == 0) {
		usleep(50000);
		_exit(rename("a.er/archive/x.try0.tmp", "a.er/archive/x"));
	}
	ck_assert_ok(archive_store_add_file(&store, "x", "original"));
	assert_holds("a.er/archive/x", "theirs");
	ck_assert_int_eq(store.added_files, 0);
}
END_TEST

static bool fill_the_disk(int out_fd, const void *context)
{
	(void)context;
	ck_assert_int_eq(write(out_fd, "half", 4), 4);
	errno = ENOSPC;
	return false;
}

START_TEST(a_failed_write_gives_its_cause_and_leaves_nothing)
{
	struct archive_store store = new_store();
	struct error *err = archive_store_add(&store, "x", fill_the_disk, NULL);
	ck_assert_ptr_nonnull(err);
	ck_assert_ptr_nonnull(strstr(error_message(err), strerror(ENOSPC)));
	error_destroy(err);
	glob_t found;
	ck_assert_int_eq(glob("a.er/archive/*", 0, NULL, &found), GLOB_NOMATCH);
}
END_TEST

START_TEST(a_damaged_copy_is_reported_and_the_next_is_found)
{
	struct archive_store a = new_store(), b = { .folder = "b.er/archive" };
	ck_assert_int_eq(mkdir("b.er", 0700), 0);
	ck_assert_ok(archive_store_add_file(&a, "x", "original"));
	ck_assert_ok(archive_store_add_bytes(
		&b, "x", (struct bytes){ (const uint8_t *)"first", 5 }));
	put("a.er/archive/x", "fIrst");

	struct archive_set *set = archive_set_create();
	archive_set_add_folder(set, a.folder);
	archive_set_add_folder(set, b.folder);
	size_t position = 0;
	AUTO_FREE char *path = archive_set_find(set, "x", &position);
	ck_assert_pstr_eq(path, "b.er/archive/x");
	assert_holds(path, "first");
	ck_assert_ptr_null(archive_set_find(set, "x", &position));
	ck_assert_pstr_eq(archive_set_damaged_file(set, 0), "a.er/archive/x");
	ck_assert_ptr_null(archive_set_damaged_file(set, 1));
	archive_set_destroy(set);
}
END_TEST

SUITE(archive_store)
{
	tcase_add_test(tests,
		       a_copy_is_private_keeps_its_time_and_is_never_replaced);
	tcase_add_loop_test(tests,
			    what_a_killed_writer_left_does_not_keep_a_file_out,
			    0, 2);
	tcase_add_test(tests, a_shared_store_leaves_a_file_to_a_live_writer);
	tcase_add_test(tests,
		       a_failed_write_gives_its_cause_and_leaves_nothing);
	tcase_add_test(tests, a_damaged_copy_is_reported_and_the_next_is_found);
}
