// collector/tracers/libc_hooks.h: what the lock and I/O tracers both need of
// libc, beyond its headers.
#ifndef ERPROF_TRACERS_LIBC_HOOKS_H
#define ERPROF_TRACERS_LIBC_HOOKS_H

#include <pthread.h>

#include "collector/tracers/wrapper.h"
#include "common/safe/raw_syscall.h"

// glibc runs such a handler if the thread is cancelled or leaves by longjmp().
// Unlike the cleanup attribute, it does not need libgcc's unwinder.
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer,
			   void (*handler)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

// syscall() is declared with fixed arguments, so that its wrapper can pass the
// calls that it does not trace on by a tail call, as clone needs. The wrappers
// form a chain, which starts in collector/preload/wrap/wrap_seccomp.c.
#define SYSCALL_PARAMETERS \
	long number, long a, long b, long c, long d, long e, long f
#define SYSCALL_ARGUMENTS number, a, b, c, d, e, f

typedef long syscall_fn(SYSCALL_PARAMETERS);
EXPORT long wrap_syscall(SYSCALL_PARAMETERS) __asm__("syscall");

// Stands in for the next syscall() until a constructor has looked that up. The
// caller may be an allocator that is starting, which dlsym() could call again.
static inline long early_syscall(SYSCALL_PARAMETERS)
{
	return libc_result(raw_syscall6(SYSCALL_ARGUMENTS));
}

#endif
