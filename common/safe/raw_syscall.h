// common/safe/raw_syscall.h: system calls that go round libc.
//
// They leave errno alone, are no cancellation points, and cannot be interposed.
// A failure is a negative errno. Async-signal-safe.
#ifndef ERPROF_RAW_SYSCALL_H
#define ERPROF_RAW_SYSCALL_H

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "common/arch/host.h"

// raw_syscall(SYS_close, fd): up to six arguments, integers or pointers.
#define raw_syscall(...) RAW_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define RAW_SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                \
	raw_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), \
		     (long)(e), (long)(f))

// Turns a result into what libc would give: -1 and errno for a failure.
static inline long libc_result(long result)
{
	enum {
		MAX_ERRNO = 4095
	};
	if (result >= 0 || result < -MAX_ERRNO)
		return result;
	errno = (int)-result;
	return -1;
}

static inline int raw_open(const char *path, int flags, int mode)
{
	return (int)raw_syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC,
				mode);
}

static inline void raw_close(int fd)
{
	raw_syscall(SYS_close, fd);
}

// Readable and writable. Returns NULL on failure.
static inline void *raw_map(size_t size, int flags, int fd, long offset)
{
	long address = raw_syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
				   flags, fd, offset);
	if (address < 0)
		return NULL;
	// After mlockall() it would use up the program's locked memory.
	raw_syscall(SYS_munlock, address, size);
	return (void *)address;
}

// Zeroed pages, or NULL.
static inline void *raw_allocate(size_t size)
{
	return raw_map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
		       0);
}

static inline void raw_unmap(void *address, size_t size) // Accepts NULL.
{
	if (address)
		raw_syscall(SYS_munmap, address, size);
}

#endif
