#include "collector/preload/support/event.h"

#include <errno.h>
#include <limits.h>
#include <sys/ioctl.h>

#include "collector/preload/support/guarded_fds.h"
#include "common/safe/raw_syscall.h"

// A bit for each descriptor number that an event has had. No bit is cleared,
// since a signal can still be pending when its event has been closed or moved.
static uint8_t signal_fds[MAX_GUARDED_FD / CHAR_BIT];

bool event_any_sent(const siginfo_t *info)
{
	unsigned fd = info->si_fd;
	return info->si_code == POLL_IN && fd < MAX_GUARDED_FD &&
	       __atomic_load_n(&signal_fds[fd / CHAR_BIT], __ATOMIC_RELAXED) &
		       1 << fd % CHAR_BIT;
}

int event_open(struct event *event, struct perf_event_attr *attr, pid_t tid,
	       int signal)
{
	*event = EVENT_CLOSED;
	attr->read_format =
		PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	// Count user mode only. A signal raised while the thread is in the
	// kernel would make its system calls fail with EINTR.
	attr->exclude_kernel = attr->exclude_hv = true;
	// Without this, Intel CPUs buffer precise (PEBS) samples, and signal
	// late.
	attr->wakeup_events = 1;
	int fd = perf_event_open(attr, tid, -1, -1);
	if (fd < 0)
		return fd;
	if (!guarded_fd_adopt(fd, &event->fd, false))
		return -EMFILE;

	event->signal_fd = event->fd;
	__atomic_or_fetch(&signal_fds[event->signal_fd / CHAR_BIT],
			  1 << event->signal_fd % CHAR_BIT, __ATOMIC_RELAXED);
	struct f_owner_ex owner = { F_OWNER_TID, tid };
	// Set the owner and the signal before O_ASYNC. Until the signal is set,
	// an overflow would send SIGIO, which kills the program.
	long failure = raw_syscall(SYS_fcntl, event->fd, F_SETOWN_EX, &owner);
	if (!failure)
		failure = raw_syscall(SYS_fcntl, event->fd, F_SETSIG, signal);
	if (!failure)
		failure = raw_syscall(SYS_fcntl, event->fd, F_SETFL, O_ASYNC);
	if (failure)
		guarded_fd_close(&event->fd);
	return (int)failure;
}

bool event_check(struct event *event)
{
	uint64_t id;
	if (event->fd >= 0 &&
	    raw_syscall(SYS_ioctl, event->fd, PERF_EVENT_IOC_ID, &id) < 0)
		guarded_fd_forget(&event->fd);
	return event->fd >= 0;
}

void event_close(struct event *event)
{
	if (event_check(event))
		guarded_fd_close(&event->fd);
}

void event_set_signal(const struct event *event, int signal)
{
	if (event->fd >= 0)
		raw_syscall(SYS_fcntl, event->fd, F_SETSIG, signal);
}

void event_enable(const struct event *event, bool enable)
{
	if (event->fd >= 0)
		raw_syscall(SYS_ioctl, event->fd,
			    enable ? PERF_EVENT_IOC_ENABLE
				   : PERF_EVENT_IOC_DISABLE);
}

void event_set_period(const struct event *event, uint64_t period)
{
	raw_syscall(SYS_ioctl, event->fd, PERF_EVENT_IOC_PERIOD, &period);
}

bool event_read(const struct event *event, struct event_reading *ret)
{
	*ret = (struct event_reading){ 0 };
	return event->fd >= 0 && raw_syscall(SYS_read, event->fd, ret,
					     sizeof(*ret)) == sizeof(*ret);
}
