// Wraps the I/O calls on file descriptors and sockets.
#include <fcntl.h>
#include <stdarg.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "collector/tracers/io.h"
#include "collector/tracers/libc_hooks.h"

#define BUFFER int fd, void *buffer, size_t size
#define DATA int fd, const void *buffer, size_t size
#define PIECES int fd, const struct iovec *pieces, int count
#define PEER __SOCKADDR_ARG peer, socklen_t *peer_size

// Each row of these tables describes a function to wrap: its type of I/O, its
// return type, name, parameters and arguments. On 64-bit systems, a name that
// ends in 64 is an alias of the plain function.
// clang-format off
#define WITH_64(X, type, result, name, parameters, arguments) \
	X(type, result, name, parameters, arguments) \
	X(type, result, name##64, parameters, arguments)
#define PLAIN_CALLS(X) \
	X(IO_READ, ssize_t, read, (BUFFER), (fd, buffer, size)) \
	X(IO_READ, ssize_t, __read_chk, (BUFFER, size_t room), (fd, buffer, size, room)) \
	WITH_64(X, IO_READ, ssize_t, pread, (BUFFER, off_t at), (fd, buffer, size, at)) \
	X(IO_READ, ssize_t, __pread_chk, (BUFFER, off_t at, size_t room), (fd, buffer, size, at, room)) \
	X(IO_READ, ssize_t, __pread64_chk, (BUFFER, off_t at, size_t room), (fd, buffer, size, at, room)) \
	X(IO_READ, ssize_t, readv, (PIECES), (fd, pieces, count)) \
	WITH_64(X, IO_READ, ssize_t, preadv, (PIECES, off_t at), (fd, pieces, count, at)) \
	X(IO_READ, ssize_t, preadv2, (PIECES, off_t at, int flags), (fd, pieces, count, at, flags)) \
	X(IO_READ, ssize_t, preadv64v2, (PIECES, off_t at, int flags), (fd, pieces, count, at, flags)) \
	X(RECEIVE, ssize_t, recv, (BUFFER, int flags), (fd, buffer, size, flags)) \
	X(RECEIVE, ssize_t, __recv_chk, (BUFFER, size_t room, int flags), (fd, buffer, size, room, flags)) \
	X(RECEIVE, ssize_t, recvfrom, (BUFFER, int flags, PEER), (fd, buffer, size, flags, peer, peer_size)) \
	X(RECEIVE, ssize_t, __recvfrom_chk, (BUFFER, size_t room, int flags, PEER), (fd, buffer, size, room, flags, peer, peer_size)) \
	X(RECEIVE, ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags)) \
	X(IO_WRITE, ssize_t, write, (DATA), (fd, buffer, size)) \
	WITH_64(X, IO_WRITE, ssize_t, pwrite, (DATA, off_t at), (fd, buffer, size, at)) \
	X(IO_WRITE, ssize_t, writev, (PIECES), (fd, pieces, count)) \
	WITH_64(X, IO_WRITE, ssize_t, pwritev, (PIECES, off_t at), (fd, pieces, count, at)) \
	X(IO_WRITE, ssize_t, pwritev2, (PIECES, off_t at, int flags), (fd, pieces, count, at, flags)) \
	X(IO_WRITE, ssize_t, pwritev64v2, (PIECES, off_t at, int flags), (fd, pieces, count, at, flags)) \
	X(IO_WRITE, ssize_t, send, (DATA, int flags), (fd, buffer, size, flags)) \
	X(IO_WRITE, ssize_t, sendto, (DATA, int flags, __CONST_SOCKADDR_ARG peer, socklen_t peer_size), (fd, buffer, size, flags, peer, peer_size)) \
	X(IO_WRITE, ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags)) \
	X(IO_OTHER, int, connect, (int fd, __CONST_SOCKADDR_ARG peer, socklen_t peer_size), (fd, peer, peer_size)) \
	X(IO_OTHER, int, accept, (int fd, PEER), (fd, peer, peer_size)) \
	X(IO_OTHER, int, accept4, (int fd, PEER, int flags), (fd, peer, peer_size, flags)) \
	X(IO_OTHER, int, fsync, (int fd), (fd)) \
	X(IO_OTHER, int, fdatasync, (int fd), (fd)) \
	X(IO_OTHER, int, syncfs, (int fd), (fd)) \
	X(IO_OTHER, int, sync_file_range, (int fd, off_t at, off_t size, unsigned flags), (fd, at, size, flags)) \
	WITH_64(X, IO_OTHER, int, ftruncate, (int fd, off_t size), (fd, size))

// These calls read from `source` and write to `fd`.
#define RANGES int source, off_t *from, int fd, off_t *to, size_t size, unsigned flags
#define COPYING_CALLS(X) \
	WITH_64(X, IO_WRITE, ssize_t, sendfile, (int fd, int source, off_t *from, size_t size), (fd, source, from, size)) \
	X(IO_WRITE, ssize_t, copy_file_range, (RANGES), (source, from, fd, to, size, flags)) \
	X(IO_WRITE, ssize_t, splice, (RANGES), (source, from, fd, to, size, flags))

// In this table the first column is code that fetches the variadic `mode`
// argument, for the functions that have one.
#define OPENING_CALLS(X) \
	WITH_64(X, TAKE_MODE, int, open, (const char *path, int flags, ...), (path, flags, mode)) \
	WITH_64(X, TAKE_MODE, int, openat, (int directory, const char *path, int flags, ...), (directory, path, flags, mode)) \
	WITH_64(X, , int, creat, (const char *path, mode_t mode), (path, mode)) \
	X(, int, __open_2, (const char *path, int flags), (path, flags)) \
	X(, int, __open64_2, (const char *path, int flags), (path, flags)) \
	X(, int, __openat_2, (int directory, const char *path, int flags), (directory, path, flags)) \
	X(, int, __openat64_2, (int directory, const char *path, int flags), (directory, path, flags))

#define OTHER_CALLS(X) X(close) X(dup2) X(dup3) X(recvmmsg) X(sendmmsg)
// clang-format on

// MSG_PEEK leaves the data in the socket, so its bytes do not count as read.
#define RECEIVE (flags & MSG_PEEK ? IO_OTHER : IO_READ)

#define TAKE_MODE                                                    \
	mode_t mode = 0;                                             \
	if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE) { \
		va_list rest;                                        \
		va_start(rest, flags);                               \
		mode = va_arg(rest, mode_t);                         \
		va_end(rest);                                        \
	}

#define ALL_CALLS(X) PLAIN_CALLS(X) COPYING_CALLS(X) OPENING_CALLS(X)
#define DECLARE(type, result, name, parameters, arguments) \
	EXPORT result name parameters;
#define MEMBER(type, result, name, parameters, arguments) REAL_MEMBER(name)
#define FIND(type, result, name, parameters, arguments) REAL_FIND(name)

ALL_CALLS(DECLARE) // NOLINT(readability-redundant-declaration)

static struct {
	ALL_CALLS(MEMBER)
	OTHER_CALLS(REAL_MEMBER)
} real;

static syscall_fn *next_syscall = early_syscall;

__attribute__((constructor)) static void find_real(void)
{
	ALL_CALLS(FIND)
	OTHER_CALLS(REAL_FIND)
	next_syscall = find_next("syscall");
}

#define PLAIN_WRAPPER(type, result_type, name, parameters, arguments) \
	result_type name parameters                                   \
	{                                                             \
		struct io_call call = io_begin(fd);                   \
		result_type result = REAL(name) arguments;            \
		io_end(&call, type, result);                          \
		return result;                                        \
	}

// A copy is recorded as a write and a read. The write gets the call's duration
// and the read next to none, so that the time is counted once.
static void end_copy(struct io_call *call, int source, ssize_t result)
{
	io_end(call, IO_WRITE, result);
	*call = io_begin(source);
	if (result >= 0)
		io_end(call, IO_READ, result);
}

#define COPYING_WRAPPER(type, result_type, name, parameters, arguments) \
	result_type name parameters                                     \
	{                                                               \
		struct io_call call = io_begin(fd);                     \
		result_type result = REAL(name) arguments;              \
		end_copy(&call, source, result);                        \
		return result;                                          \
	}

#define OPENING_WRAPPER(prepare, result_type, name, parameters, arguments) \
	result_type name parameters                                        \
	{                                                                  \
		prepare;                                                   \
		struct io_call call = io_begin(-1);                        \
		int fd = REAL(name) arguments;                             \
		io_end_open(&call, path, fd);                              \
		return fd;                                                 \
	}

PLAIN_CALLS(PLAIN_WRAPPER)
COPYING_CALLS(COPYING_WRAPPER)
OPENING_CALLS(OPENING_WRAPPER)

EXPORT int close(int fd)
{
	struct io_call call = io_begin_close(fd);
	int result = REAL(close)(fd);
	io_end_close(&call, result);
	return result;
}

// dup2() and dup3() are not traced as I/O, but the descriptor refers to another
// file afterwards, so its name must be looked up again.
static int redirected(int fd)
{
	if (fd >= 0)
		io_end_close(&(struct io_call){ .fd = fd }, 0);
	return fd;
}

EXPORT int dup2(int from, int to)
{
	return redirected(REAL(dup2)(from, to));
}

EXPORT int dup3(int from, int to, int flags)
{
	return redirected(REAL(dup3)(from, to, flags));
}

static ssize_t size_of_messages(const struct mmsghdr *messages, int count)
{
	ssize_t size = MIN(count, 0);
	for (int i = 0; i < count; i++)
		size += messages[i].msg_len;
	return size;
}

EXPORT int recvmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags,
		    struct timespec *timeout)
{
	struct io_call call = io_begin(fd);
	int result = REAL(recvmmsg)(fd, messages, count, flags, timeout);
	io_end(&call, RECEIVE, size_of_messages(messages, result));
	return result;
}

EXPORT int sendmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags)
{
	struct io_call call = io_begin(fd);
	int result = REAL(sendmmsg)(fd, messages, count, flags);
	io_end(&call, IO_WRITE, size_of_messages(messages, result));
	return result;
}

__attribute__((noinline)) static long trace_syscall(enum io_type type,
						    SYSCALL_PARAMETERS)
{
	struct io_call call = io_begin((int)a);
	long result = next_syscall(SYSCALL_ARGUMENTS);
	io_end(&call, type, result);
	return result;
}

__attribute__((noinline)) static long trace_copy(int source, int fd,
						 SYSCALL_PARAMETERS)
{
	struct io_call call = io_begin(fd);
	long result = next_syscall(SYSCALL_ARGUMENTS);
	end_copy(&call, source, result);
	return result;
}

long wrap_syscall(SYSCALL_PARAMETERS)
{
	int flags = (int)(number == SYS_recvmsg ? c : d);
	switch (number) {
	case SYS_read:
	case SYS_pread64:
	case SYS_readv:
	case SYS_preadv:
	case SYS_preadv2:
		return trace_syscall(IO_READ, SYSCALL_ARGUMENTS);
	case SYS_recvfrom:
	case SYS_recvmsg:
		return trace_syscall(RECEIVE, SYSCALL_ARGUMENTS);
	case SYS_write:
	case SYS_pwrite64:
	case SYS_writev:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_sendto:
	case SYS_sendmsg:
		return trace_syscall(IO_WRITE, SYSCALL_ARGUMENTS);
	case SYS_fsync:
	case SYS_fdatasync:
		return trace_syscall(IO_OTHER, SYSCALL_ARGUMENTS);
	case SYS_copy_file_range:
	case SYS_splice:
		return trace_copy((int)a, (int)c, SYSCALL_ARGUMENTS);
	case SYS_sendfile:
		return trace_copy((int)b, (int)a, SYSCALL_ARGUMENTS);
	default:
		return next_syscall(SYSCALL_ARGUMENTS);
	}
}
