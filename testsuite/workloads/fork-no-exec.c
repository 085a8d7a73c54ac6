// A child and a grandchild work without exec; work done before the fork must
// count only once.
//
// expect: main;before_fork 0.20
// expect: main;run_child;child_work 0.30
// expect: main;run_child;grandchild_work 0.25
// expect: main;parent_work 0.25
// forbid: run_child;parent_work
#include "burn.h"
#include <sys/wait.h>
#include <unistd.h>

FRAME static void before_fork(void)
{
	BURN(200);
}
FRAME static void child_work(void)
{
	BURN(300);
}
FRAME static void grandchild_work(void)
{
	BURN(250);
}
FRAME static void parent_work(void)
{
	BURN(250);
}

static int exit_status_of(pid_t pid)
{
	int status;
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status));
	return WEXITSTATUS(status);
}

FRAME static int run_child(void)
{
	pid_t pid = fork();
	if (pid == 0) {
		grandchild_work();
		_exit(5);
	}
	child_work();
	return exit_status_of(pid) + 1;
}

int main(void)
{
	before_fork();
	pid_t pid = fork();
	if (pid == 0)
		exit(run_child());
	parent_work();
	printf("child status: %d\n", exit_status_of(pid));
	CHECK(wait(NULL) == -1);
	return 0;
}
