// A program of several cases; its first argument names the one to run.
//
// Each case spends CASE_MS of CPU time in work(), and prints only what is the
// same on every run.
#ifndef CASES_H
#define CASES_H

#include "burn.h"

#include <string.h>
#include <sys/wait.h>

enum {
	CASE_MS = 120
};

struct test_case {
	const char *name;
	void (*run)(void);
};

#define CASE(function)              \
	{                           \
#function, function \
	}

static char **arguments;

FRAME static void work(double ms)
{
	BURN(ms);
}

static inline void wait_for_success(pid_t pid)
{
	int status;
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
}

// `cases` ends with an empty row.
static int run_case(const struct test_case *cases, char **argv)
{
	arguments = argv;
	setvbuf(stdout, NULL, _IOLBF, 0);
	while (cases->name && argv[1] && strcmp(cases->name, argv[1]) != 0)
		cases++;
	CHECK(cases->name && argv[1]);
	cases->run();
	NO_TAIL_CALL();
	return 0;
}

#endif
