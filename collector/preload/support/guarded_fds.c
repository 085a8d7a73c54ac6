#include "collector/preload/support/guarded_fds.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/safe/macros.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"

enum {
	// We stay below this number if we can. The kernel's descriptor table
	// grows to the highest number in use, and every fork copies it.
	USUAL_CEILING = 4096,
	// If the limit on descriptors is below this, the program may need them
	// all, so we take only essential ones.
	SCARCE_LIMIT = 64,
	MAX_TRIES = 8,
	WORD_BITS = 64,
};

static uint64_t guarded[MAX_GUARDED_FD / WORD_BITS];
// For each of our descriptors, the variable that holds its number. It is
// updated when the descriptor has to move.
static int *owners[MAX_GUARDED_FD];

bool guarded_fd_is_ours(long fd)
{
	return fd >= 0 && fd < MAX_GUARDED_FD &&
	       __atomic_load_n(&guarded[fd / WORD_BITS], __ATOMIC_ACQUIRE) >>
			       fd % WORD_BITS &
		       1;
}

unsigned guarded_fd_next(unsigned fd)
{
	for (; fd < MAX_GUARDED_FD;
	     fd = ALIGN_DOWN(fd, WORD_BITS) + WORD_BITS) {
		uint64_t rest = guarded[fd / WORD_BITS] >> fd % WORD_BITS;
		if (rest)
			return fd + __builtin_ctzll(rest);
	}
	return MAX_GUARDED_FD;
}

// Marks `fd` as ours, or as not ours if `owner` is NULL.
static void mark(int fd, int *owner)
{
	uint64_t bit = 1ULL << fd % WORD_BITS;
	owners[fd] = owner;
	if (owner)
		__atomic_or_fetch(&guarded[fd / WORD_BITS], bit,
				  __ATOMIC_RELEASE);
	else
		__atomic_and_fetch(&guarded[fd / WORD_BITS], ~bit,
				   __ATOMIC_RELEASE);
}

static int duplicate_from(int fd, int lowest)
{
	int copy = (int)raw_syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);
	if (copy < MAX_GUARDED_FD)
		return copy;
	raw_close(copy);
	return -EMFILE;
}

// Copies `fd` to a high number, searching downwards through the top quarter of
// the range; an essential one may go lower. If that fails and the limit is very
// high, it tries above the usual ceiling.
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
	return limit >= 4ULL * MAX_GUARDED_FD ? duplicate_from(fd, ceiling)
					      : -EMFILE;
}

bool guarded_fd_adopt(int fd, int *owner, bool essential)
{
	int copy = duplicate_high(fd, essential);
	raw_close(fd);
	*owner = MAX(copy, -1);
	if (copy >= 0)
		mark(copy, owner);
	return copy >= 0;
}

void guarded_fd_forget(int *owner)
{
	if (*owner >= 0 && owners[*owner] == owner)
		mark(*owner, NULL);
	*owner = -1;
}

void guarded_fd_close(int *owner)
{
	int fd = *owner;
	guarded_fd_forget(owner);
	if (fd >= 0)
		raw_close(fd);
}

void guarded_fds_close_all_but(int fd, int other_fd)
{
	for (unsigned at = 0; (at = guarded_fd_next(at)) < MAX_GUARDED_FD;
	     at++) {
		if ((int)at != fd && (int)at != other_fd) {
			mark((int)at, NULL);
			raw_close((int)at);
		}
	}
}

void guarded_fd_move(int fd)
{
	int *owner = owners[fd];
	if (!owner)
		return;
	int copy = duplicate_high(fd, true);
	if (copy >= 0)
		mark(copy, owner);
	__atomic_store_n(owner, MAX(copy, -1), __ATOMIC_RELEASE);
	mark(fd, NULL);
	raw_close(fd);
}
