// A child works, then runs the program afresh with an empty environment.
//
// exit: 3
// expect: main;parent_work 0.30
// expect: main;before_exec 0.20
// expect: main;after_exec 0.50
#include "burn.h"
#include <sys/wait.h>
#include <unistd.h>

FRAME static void parent_work(void)
{
	BURN(300);
}
FRAME static void before_exec(void)
{
	BURN(200);
}
FRAME static void after_exec(void)
{
	BURN(500);
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		after_exec();
		printf("inherited setting: %s\n",
		       getenv("PARENT_SETTING") ? "leaked" : "none");
		return 3;
	}
	CHECK(setenv("PARENT_SETTING", "1", 1) == 0);
	pid_t pid = fork();
	if (pid == 0) {
		char *arguments[] = { argv[0], "again", NULL },
		     *environment[] = { NULL };
		before_exec();
		execve(argv[0], arguments, environment);
		_exit(127);
	}
	parent_work();
	int status;
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status));
	return WEXITSTATUS(status);
}
