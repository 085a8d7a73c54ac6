// Runs every suite that a test file registered with SUITE().
#include <errno.h>
#include <unistd.h>

#include "collector/store/replacement.h"
#include "common/base/alloc.h"
#include "testsuite/unit/unit.h"

// Generous, since tests also run under sanitizers and in the emulator.
enum {
	TIMEOUT_S = 120
};

static SRunner *runner;
static char *scratch;

static void enter_new_folder(void)
{
	AUTO_FREE char *folder = concat(scratch, "/XXXXXX", NULL);
	ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

TCase *unit_add_suite(const char *name)
{
	if (!runner)
		runner = srunner_create(NULL);
	TCase *tests = tcase_create(name);
	tcase_set_timeout(tests, TIMEOUT_S);
	tcase_add_checked_fixture(tests, enter_new_folder, NULL);
	Suite *suite = suite_create(name);
	suite_add_tcase(suite, tests);
	srunner_add_suite(runner, suite);
	return tests;
}

int main(void)
{
	// Removed here, since a test that fails never reaches its own clean-up.
	scratch = concat(choose_tmpdir(), "erprof-unit-XXXXXX", NULL);
	if (!mkdtemp(scratch))
		return error_report("unit-tests",
				    error_from_errno(errno, "%s", scratch));
	srunner_run_all(runner, CK_ENV);
	remove_tree(scratch);
	free(scratch);

	int failed = srunner_ntests_failed(runner);
	int run = srunner_ntests_run(runner);
	srunner_free(runner);
	return failed || !run ? EXIT_FAILURE : EXIT_SUCCESS;
}
