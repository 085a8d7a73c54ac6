// Programs that put themselves under seccomp, and then go on working.
#include "cases.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)
#define ON_CALL(number, action) \
	BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1), BPF_STMT(BPF_RET, action)
#define FILTER(steps) \
	(&(struct sock_fprog){ sizeof(steps) / sizeof(*(steps)), steps })

FRAME static void before(void)
{
	work(CASE_MS);
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
}

// Computes for several scheduler ticks without making a system call.
FRAME static void confined(void)
{
	for (long i = 0; i < 100000000; i++)
		KEEP(i);
	CHECK(write(STDOUT_FILENO, "alive\n", 6) == 6);
}

static void strict(void)
{
	before();
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
	confined();
	syscall(SYS_exit, 0);
}

static int stage;

static void *bystander(void *unused)
{
	__atomic_store_n(&stage, 1, __ATOMIC_RELAXED);
	while (__atomic_load_n(&stage, __ATOMIC_RELAXED))
		;
	return unused;
}

static void allows_little(void)
{
	struct sock_filter steps[] = {
		LOAD_NUMBER,
		ON_CALL(SYS_write, SECCOMP_RET_ALLOW),
		ON_CALL(SYS_exit_group, SECCOMP_RET_ALLOW),
		ON_CALL(SYS_rt_sigreturn, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	before();
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, bystander, NULL) == 0);
	while (!__atomic_load_n(&stage, __ATOMIC_RELAXED))
		;
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
		      SECCOMP_FILTER_FLAG_TSYNC, FILTER(steps)) == 0);
	confined();
}

static void confine_perf_events(unsigned action)
{
	struct sock_filter steps[] = {
		LOAD_NUMBER,
		ON_CALL(SYS_perf_event_open, action),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	before();
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(steps)) == 0);
}

static void run_child_under(unsigned action)
{
	confine_perf_events(action);
	pid_t pid = fork();
	if (pid == 0)
		execl(arguments[0], arguments[0], "confined", NULL);
	wait_for_success(pid);
	CHECK(system("echo shell") == 0);
}

static void kills_for_perf_events(void)
{
	run_child_under(SECCOMP_RET_KILL_PROCESS);
}

static void refuses_perf_events(void)
{
	run_child_under(SECCOMP_RET_ERRNO | 1);
}

// Runs the rest of the command line as a hardened service would be.
static void launch(void)
{
	confine_perf_events(SECCOMP_RET_KILL_PROCESS);
	CHECK(execv(arguments[2], arguments + 2) == 0);
}

int main(int argc, char **argv)
{
	(void)argc;
	static const struct test_case cases[] = {
		CASE(confined),
		CASE(strict),
		CASE(allows_little),
		CASE(kills_for_perf_events),
		CASE(refuses_perf_events),
		CASE(launch),
		{ 0 },
	};
	return run_case(cases, argv);
}
