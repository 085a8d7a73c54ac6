#include "common/sys/perf_event.h"

#include "common/sys/raw_syscall.h"

int perf_event_open(struct perf_event_attr *attr, pid_t tid, int cpu,
		    int group_fd)
{
	attr->size = sizeof(*attr);
	for (;;) {
		int fd = (int)raw_syscall(SYS_perf_event_open, attr, tid, cpu,
					  group_fd, PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0 || !attr->precise_ip)
			return fd;
		attr->precise_ip--;
	}
}
