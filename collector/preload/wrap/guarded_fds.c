#include "collector/preload/wrap/guarded_fds.h"

#include <errno.h>
#include <sys/resource.h>

#include "collector/preload/next.h"
#include "collector/preload/process.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"

enum {
	// Higher numbers would make every fork copy a large table.
	USUAL_CEILING = 4096,
	MAX_GUARDED = 16384,
	// Under a limit this low the program needs every descriptor.
	SCARCE_LIMIT = 64,
	MAX_TRIES = 8,
	WORD_BITS = 64,
};

static uint64_t guarded[MAX_GUARDED / WORD_BITS];
static int *homes[MAX_GUARDED];

bool guarded_fd_is_ours(long fd)
{
	return fd >= 0 && fd < MAX_GUARDED &&
	       __atomic_load_n(&guarded[fd / WORD_BITS], __ATOMIC_ACQUIRE) >>
			       fd % WORD_BITS &
		       1;
}

// The first of ours from `fd` on, or MAX_GUARDED.
static unsigned next_guarded(unsigned fd)
{
	for (; fd < MAX_GUARDED; fd = ALIGN_DOWN(fd, WORD_BITS) + WORD_BITS) {
		uint64_t rest = guarded[fd / WORD_BITS] >> fd % WORD_BITS;
		if (rest)
			return fd + __builtin_ctzll(rest);
	}
	return MAX_GUARDED;
}

static void mark(int fd, int *home)
{
	uint64_t bit = 1ULL << fd % WORD_BITS;
	homes[fd] = home;
	if (home)
		__atomic_or_fetch(&guarded[fd / WORD_BITS], bit,
				  __ATOMIC_RELEASE);
	else
		__atomic_and_fetch(&guarded[fd / WORD_BITS], ~bit,
				   __ATOMIC_RELEASE);
}

static int duplicate_from(int fd, int lowest)
{
	int copy = (int)raw_syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);
	if (copy < MAX_GUARDED)
		return copy;
	raw_close(copy);
	return -EMFILE;
}

// We take at most the top quarter of the program's numbers, from the top down.
static int duplicate_high(int fd, bool essential)
{
	uint64_t limit = raw_limit(RLIMIT_NOFILE);
	if (limit < SCARCE_LIMIT && !essential)
		return -EMFILE;
	int ceiling = (int)MIN(limit, USUAL_CEILING);
	int floor = essential ? STDERR_FILENO + 1 : ceiling - ceiling / 4;
	int tries = 0;
	for (int number = ceiling - 1; number >= floor && tries < MAX_TRIES;
	     number--) {
		if (guarded_fd_is_ours(number))
			continue;
		int copy = duplicate_from(fd, number);
		if (copy >= 0)
			return copy;
		tries++;
	}
	return limit >= 4ULL * MAX_GUARDED ? duplicate_from(fd, ceiling)
					   : -EMFILE;
}

bool guarded_fd_adopt(int fd, int *home, bool essential)
{
	int copy = duplicate_high(fd, essential);
	raw_close(fd);
	*home = MAX(copy, -1);
	if (copy >= 0)
		mark(copy, home);
	return copy >= 0;
}

void guarded_fd_forget(int *home)
{
	if (*home >= 0 && homes[*home] == home)
		mark(*home, NULL);
	*home = -1;
}

void guarded_fd_close(int *home)
{
	int fd = *home;
	guarded_fd_forget(home);
	if (fd >= 0)
		raw_close(fd);
}

void guarded_fds_close_all_but(int fd)
{
	for (unsigned at = 0; (at = next_guarded(at)) < MAX_GUARDED; at++) {
		if ((int)at != fd) {
			mark((int)at, NULL);
			raw_close((int)at);
		}
	}
}

// A child of vfork() has descriptors of its own, and needs none of ours.
static bool must_protect(int fd)
{
	return guarded_fd_is_ours(fd) && process_is_ours();
}

static void step_aside(int fd)
{
	int *home = must_protect(fd) ? homes[fd] : NULL;
	if (!home)
		return;
	int copy = duplicate_high(fd, true);
	if (copy >= 0)
		mark(copy, home);
	__atomic_store_n(home, MAX(copy, -1), __ATOMIC_RELEASE);
	mark(fd, NULL);
	raw_close(fd);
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
	     (ours = next_guarded(first)) < MAX_GUARDED && ours <= last;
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
	for (unsigned ours; protect && (ours = next_guarded(at)) < MAX_GUARDED;
	     at = ours + 1) {
		if (ours > at &&
		    raw_syscall(SYS_close_range, at, ours - 1, 0) < 0) {
			for (; at < ours; at++)
				raw_close((int)at);
		}
	}
	NEXT(closefrom)((int)at);
}
