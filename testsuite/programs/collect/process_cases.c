// Processes that start others, end abruptly, or change their surroundings.
#include "cases.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// The cases below run this one in the program that they start.
FRAME static void child(void)
{
	sigset_t mask;
	struct sigaction action;
	sigprocmask(SIG_BLOCK, NULL, &mask);
	sigaction(SIGURG, NULL, &action);
	printf("blocked %d, ignored %d, leaked %d\n",
	       sigismember(&mask, SIGURG), action.sa_handler == SIG_IGN,
	       getenv("HOME") != NULL);
	work(CASE_MS);
	NO_TAIL_CALL();
}

static char *no_variables[] = { NULL };

static char **child_arguments(void)
{
	static char *words[] = { NULL, "child", NULL };
	words[0] = arguments[0];
	return words;
}

static void block_urgent(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGURG);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

#define EXEC_CASE(name, call)               \
	static void by_##name(void)         \
	{                                   \
		char *self = arguments[0];  \
		block_urgent();             \
		signal(SIGURG, SIG_IGN);    \
		clearenv();                 \
		CHECK((call) == 0 && self); \
	}

EXEC_CASE(execl, execl(self, self, "child", NULL))
EXEC_CASE(execle, execle(self, self, "child", NULL, no_variables))
EXEC_CASE(execlp, execlp(self, self, "child", NULL))
EXEC_CASE(execv, execv(self, child_arguments()))
EXEC_CASE(execvp, execvp(self, child_arguments()))
EXEC_CASE(execvpe, execvpe(self, child_arguments(), no_variables))
EXEC_CASE(fexecve,
	  fexecve(open(self, O_RDONLY), child_arguments(), no_variables))
EXEC_CASE(execveat,
	  execveat(AT_FDCWD, self, child_arguments(), no_variables, 0))

#if __GLIBC_PREREQ(2, 39)
#define PIDFD_SPAWN_CASE(name)                                               \
	static void by_##name(void)                                          \
	{                                                                    \
		int fd;                                                      \
		siginfo_t end;                                               \
		block_urgent();                                              \
		CHECK(name(&fd, arguments[0], NULL, NULL, child_arguments(), \
			   no_variables) == 0);                              \
		CHECK(waitid(P_PIDFD, fd, &end, WEXITED) == 0 &&             \
		      !end.si_status);                                       \
	}

PIDFD_SPAWN_CASE(pidfd_spawn)
PIDFD_SPAWN_CASE(pidfd_spawnp)
#endif

static void by_spawn(void)
{
	pid_t pid;
	block_urgent();
	CHECK(posix_spawnp(&pid, arguments[0], NULL, NULL, child_arguments(),
			   no_variables) == 0);
	wait_for_success(pid);
}

// Starts a child as language runtimes do. The child resets its signals while it
// still shares the parent's memory.
static void by_vfork(void)
{
	sigset_t all, before, after;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	char **words = child_arguments();
	// NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork)
	pid_t pid = vfork();
	if (pid == 0) {
		signal(SIGURG, SIG_DFL);
		sigprocmask(SIG_SETMASK, &before, NULL);
		closefrom(3);
		execve(words[0], words, no_variables);
		_exit(127);
	}
	// NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork)
	sigprocmask(SIG_SETMASK, &before, &after);
	CHECK(sigismember(&after, SIGURG));
	wait_for_success(pid);
}

static const char *child_command(void)
{
	static char command[4200];
	snprintf(command, sizeof(command), "'%s' child; echo \"$0's done\"",
		 arguments[0]);
	clearenv();
	return command;
}

static void by_system(void)
{
	CHECK(system(child_command()) == 0);
}

static void by_popen(void)
{
	FILE *output = popen(child_command(), "r");
	for (int letter; (letter = getc(output)) != EOF;)
		putchar(letter);
	CHECK(pclose(output) == 0);
}

static int run_child(void *unused)
{
	execvp(arguments[0], child_arguments());
	return unused == NULL;
}

// Starts a program from a tiny stack, as crash handlers and container runtimes
// do. Link with -z now, since lazy binding would overflow that stack.
static void from_a_tiny_stack(void)
{
	enum {
		GUARD = 1 << 16,
		STACK = 3072
	};
	char *memory = mmap(NULL, GUARD + STACK, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(mprotect(memory, GUARD, PROT_NONE) == 0 && clearenv() == 0);
	wait_for_success(
		clone(run_child, memory + GUARD + STACK, SIGCHLD, NULL));
}

static void after_failed_exec(void)
{
	CHECK(execv("/nowhere", arguments) < 0 && errno == ENOENT);
	child();
}

static void in_child_of(pid_t pid)
{
	if (pid == 0) {
		child();
		_exit(0);
	}
	wait_for_success(pid);
}

static void by_bare_fork(void)
{
	in_child_of(_Fork());
}

// Forks by a raw system call, so no atfork handler runs. The child must still
// not write into its parent's recording.
static void beside_raw_fork(void)
{
	pid_t pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (pid == 0)
		exit(0);
	wait_for_success(pid);
	child();
}

static void with_gigabytes(void)
{
	CHECK(mmap(NULL, 8UL << 30, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
		   0) != MAP_FAILED);
	in_child_of(fork());
}

static void drop_privileges(void)
{
	enum {
		NOBODY = 65534
	};
	CHECK(chdir("/") == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static void as_nobody(void)
{
	drop_privileges();
	in_child_of(fork());
}

static void exec_as_nobody(void)
{
	drop_privileges();
	execl("/bin/echo", "echo", "hello", NULL);
}

static void after_closefrom(void)
{
	closefrom(3);
	child();
}

static void after_raw_close(void)
{
	CHECK(syscall(SYS_close_range, 3, ~0U, 0) == 0);
	work(CASE_MS * 3);
	child();
}

static void after_taking_every_number(void)
{
	for (int fd = 3; fd < 8192; fd++)
		CHECK(close(fd) < 0 && errno == EBADF);
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	int top = limit.rlim_cur < 4096 ? (int)limit.rlim_cur : 4096;
	for (int fd = top - 1; fd > top - 5; fd--)
		CHECK(dup2(STDOUT_FILENO, fd) == fd);
	child();
	CHECK(write(top - 1, "mine\n", 5) == 5);
}

static void then_quick_exit(void)
{
	child();
	_exit(3);
}

static void then_abort(void)
{
	child();
	abort();
}

static void then_segfault(void)
{
	child();
	volatile char *page =
		mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*page = 1;
}

int main(int argc, char **argv)
{
	(void)argc;
	static const struct test_case cases[] = {
		CASE(child),
		CASE(by_execl),
		CASE(by_execle),
		CASE(by_execlp),
		CASE(by_execv),
		CASE(by_execvp),
		CASE(by_execvpe),
		CASE(by_fexecve),
		CASE(by_execveat),
#if __GLIBC_PREREQ(2, 39)
		CASE(by_pidfd_spawn),
		CASE(by_pidfd_spawnp),
#endif
		CASE(by_spawn),
		CASE(by_vfork),
		CASE(by_system),
		CASE(by_popen),
		CASE(from_a_tiny_stack),
		CASE(after_failed_exec),
		CASE(by_bare_fork),
		CASE(beside_raw_fork),
		CASE(with_gigabytes),
		CASE(as_nobody),
		CASE(exec_as_nobody),
		CASE(after_closefrom),
		CASE(after_raw_close),
		CASE(after_taking_every_number),
		CASE(then_quick_exit),
		CASE(then_abort),
		CASE(then_segfault),
		{ 0 },
	};
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	return run_case(cases, argv);
}
