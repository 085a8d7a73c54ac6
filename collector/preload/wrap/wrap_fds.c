// Wraps the functions that close descriptors, so that ours survive. To the
// program, each of ours looks like a descriptor that is not open.
#include <errno.h>

#include "collector/preload/process.h"
#include "collector/preload/support/guarded_fds.h"
#include "collector/preload/support/next.h"
#include "common/safe/macros.h"
#include "common/safe/old_headers.h"
#include "common/safe/raw_syscall.h"

EXPORT_SINCE(close_range, "2.34");
EXPORT_SINCE(closefrom, "2.34");

// A child of vfork() has its own copy of the descriptor table, so it may close
// ours without harming the parent.
static bool must_protect(int fd)
{
	return guarded_fd_is_ours(fd) && process_is_ours();
}

static void step_aside(int fd)
{
	if (must_protect(fd))
		guarded_fd_move(fd);
}

EXPORT int close(int fd)
{
	if (!must_protect(fd))
		return NEXT(close)(fd);
	errno = EBADF;
	return -1;
}

EXPORT int dup2(int from, int to)
{
	step_aside(to);
	return NEXT(dup2)(from, to);
}

EXPORT int dup3(int from, int to, int flags)
{
	step_aside(to);
	return NEXT(dup3)(from, to, flags);
}

EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	if (first > last || !process_is_ours())
		return NEXT(close_range)(first, last, flags);
	for (unsigned ours;
	     (ours = guarded_fd_next(first)) < MAX_GUARDED_FD && ours <= last;
	     first = ours + 1) {
		if (ours > first &&
		    NEXT(close_range)(first, ours - 1, flags) < 0)
			return -1;
	}
	return first > last ? 0 : NEXT(close_range)(first, last, flags);
}

EXPORT void closefrom(int first)
{
	unsigned at = MAX(first, 0);
	bool protect = process_is_ours();
	for (unsigned ours;
	     protect && (ours = guarded_fd_next(at)) < MAX_GUARDED_FD;
	     at = ours + 1) {
		if (ours > at &&
		    raw_syscall(SYS_close_range, at, ours - 1, 0) < 0) {
			for (; at < ours; at++)
				raw_close((int)at);
		}
	}
	NEXT(closefrom)((int)at);
}
