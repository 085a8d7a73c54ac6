// collector/preload/support/next.h: the functions that our wrappers stand in
// front of.
#ifndef ERPROF_NEXT_H
#define ERPROF_NEXT_H

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

#include "common/safe/old_headers.h"
#include "common/safe/symbol_versions.h"

// The library exports its wrappers and nothing else.
#define EXPORT __attribute__((visibility("default")))

// clang-format off
#define WRAPPED_FUNCTIONS(X) \
	X(_Fork) X(_exit) X(close) X(close_range) X(closefrom) X(dlclose) \
	X(dup2) X(dup3) X(execve) X(execveat) X(execvpe) X(fexecve) \
	X(pidfd_spawn) X(pidfd_spawnp) X(popen) \
	X(old_posix_spawn) X(old_posix_spawnp) \
	X(posix_spawn) X(posix_spawnp) X(pthread_create) X(pthread_sigmask) \
	X(sigaction) X(sigaltstack) X(signal) X(sigprocmask) X(sigtimedwait) \
	X(system) X(sysv_signal) X(thrd_create) \
	X(chroot) X(seteuid) X(setresuid) X(setreuid) X(setuid)
// clang-format on

#define NEXT_INDEX(name) NEXT_##name,
enum next_function {
	WRAPPED_FUNCTIONS(NEXT_INDEX) NEXT_COUNT
};

void *next_find(enum next_function function);

// Async-signal-safe once next_init() has run.
#define NEXT(name) ((__typeof__(&(name)))next_find(NEXT_##name))

// These two are NULL until next_init() has run. They are never looked up on
// first use, because allocators call them and dlsym() may allocate.
extern long (*next_syscall)(long, long, long, long, long, long, long);
extern int (*next_prctl)(long, long, long, long, long);

void next_init(void);

// Whether libc lacks this export of ours, so that a look-up would fail and
// allocate. Call it after next_init().
bool next_is_absent(const char *name);

// Whether this is a function that we wrap and glibc 2.28 lacks.
bool next_is_newer(const char *name);

// These reach libc itself, past any sanitizer or time-faking library.
// Async-signal-safe.
uint64_t monotonic_ns(void);
uint64_t coarse_monotonic_ns(void); // Cheaper, and up to a tick behind.
int libc_sigaction(int number, const struct sigaction *action,
		   struct sigaction *old);

#endif
