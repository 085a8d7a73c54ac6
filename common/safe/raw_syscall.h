// common/safe/raw_syscall.h: system calls that go round libc.
//
// They leave errno alone, are no cancellation points, and cannot be interposed.
// A failure is a negative errno. Async-signal-safe.
#ifndef ERPROF_RAW_SYSCALL_H
#define ERPROF_RAW_SYSCALL_H

#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static inline long raw_syscall6(long number, long a, long b, long c, long d,
				long e, long f)
{
#ifdef __x86_64__
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
#else
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;
	__asm__ volatile("svc #0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
#endif
}

// raw_syscall(SYS_close, fd): up to six arguments, integers or pointers.
#define raw_syscall(...) RAW_SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define RAW_SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                \
	raw_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), \
		     (long)(e), (long)(f))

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
