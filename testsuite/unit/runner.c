// Runs every suite that a test file registered with SUITE().
#include <stdlib.h>

#include "testsuite/unit/unit.h"

// Generous, since tests also run under sanitizers and in the emulator.
enum {
	TIMEOUT_S = 120
};

static SRunner *runner;

TCase *unit_add_suite(const char *name)
{
	if (!runner)
		runner = srunner_create(NULL);
	TCase *tests = tcase_create(name);
	tcase_set_timeout(tests, TIMEOUT_S);
	Suite *suite = suite_create(name);
	suite_add_tcase(suite, tests);
	srunner_add_suite(runner, suite);
	return tests;
}

int main(void)
{
	srunner_run_all(runner, CK_ENV);
	int failed = srunner_ntests_failed(runner);
	int run = srunner_ntests_run(runner);
	srunner_free(runner);
	return failed || !run ? EXIT_FAILURE : EXIT_SUCCESS;
}
