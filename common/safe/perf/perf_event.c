#include "common/safe/perf/perf_event.h"

#include <errno.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/wait.h>

#include "common/safe/raw_syscall.h"

static bool forbidden;

bool seccomp_is_filtering(void)
{
	return raw_syscall(SYS_prctl, PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

bool seccomp_kills_for(const int *calls, size_t count)
{
	// Try the calls in a child, which a seccomp filter may kill in our
	// place. All signals are blocked meanwhile, so that none of the
	// program's handlers runs in the child or interrupts the wait.
	uint64_t all = UINT64_MAX, mask = 0;
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(all));
	long child = raw_syscall(SYS_clone, 0);
	if (child == 0) {
		raw_syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
		for (size_t i = 0; i < count; i++)
			raw_syscall(calls[i], -1);
		raw_syscall(SYS_exit_group, 0);
	}
	int status = 0;
	if (child > 0)
		raw_syscall(SYS_wait4, child, &status, __WALL);
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
	return status != 0;
}

bool perf_event_open_is_fatal(void)
{
	return seccomp_kills_for((const int[]){ SYS_perf_event_open }, 1);
}

void perf_event_forbid(void)
{
	forbidden = true;
}

int perf_event_open(struct perf_event_attr *attr, pid_t tid, int cpu,
		    int group_fd)
{
	attr->size = sizeof(*attr);
	if (forbidden)
		return -EPERM;
	for (;;) {
		int fd = (int)raw_syscall(SYS_perf_event_open, attr, tid, cpu,
					  group_fd, PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0 || !attr->precise_ip)
			return fd;
		attr->precise_ip--;
	}
}
