// common/safe/old_headers.h: what the headers of Linux 4.18 and glibc 2.28
// lack.
//
// A build on an old system may run on a new one, so these are always defined.
// Whoever uses one must be ready for the kernel or libc to refuse it.
#ifndef ERPROF_OLD_HEADERS_H
#define ERPROF_OLD_HEADERS_H

#include <linux/capability.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

// Only the wrappers in the preloaded libraries may name these functions.
// NOLINTBEGIN(readability-redundant-declaration)
pid_t _Fork(void);
int close_range(unsigned first, unsigned last, int flags);
void closefrom(int first);
int execveat(int dir_fd, const char *path, char *const argv[],
	     char *const envp[], int flags);
int pidfd_spawn(int *restrict pid_fd, const char *restrict path,
		const posix_spawn_file_actions_t *restrict actions,
		const posix_spawnattr_t *restrict attributes,
		char *const argv[restrict], char *const envp[restrict]);
int pidfd_spawnp(int *restrict pid_fd, const char *restrict name,
		 const posix_spawn_file_actions_t *restrict actions,
		 const posix_spawnattr_t *restrict attributes,
		 char *const argv[restrict], char *const envp[restrict]);
int pthread_clockjoin_np(pthread_t lock, void **ret, clockid_t clock,
			 const struct timespec *deadline);
int pthread_cond_clockwait(pthread_cond_t *lock, pthread_mutex_t *mutex,
			   clockid_t clock, const struct timespec *deadline);
int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
			    const struct timespec *deadline);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
			       const struct timespec *deadline);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
			       const struct timespec *deadline);
int sem_clockwait(sem_t *lock, clockid_t clock,
		  const struct timespec *deadline);
// NOLINTEND(readability-redundant-declaration)

// System calls from Linux 5.1 on have the same number on every architecture.
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 // Linux 5.3.
#endif
#ifndef SYS_close_range
#define SYS_close_range 436 // Linux 5.9.
#endif

#ifndef CAP_PERFMON
#define CAP_PERFMON 38 // Linux 5.8.
#endif
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 // Linux 5.14.
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14) // Linux 5.12.
#endif
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32 // Linux 5.13.
#endif

// Newer headers have these as enumerators, which the preprocessor cannot test
// for. The macros hide them, and have the same values.
#define PERF_SAMPLE_BRANCH_HW_INDEX (1U << 17) // Linux 5.7.
#define PERF_FORMAT_LOST (1U << 4) // Linux 6.0.
#define PERF_SAMPLE_BRANCH_COUNTERS (1U << 19) // Linux 6.8.
#define PERF_CONTEXT_USER_DEFERRED ((uint64_t)-640) // Linux 6.19.

// The bit fields of perf_event_attr, by their place in the word that follows
// read_format.
enum perf_attr_flag {
	PERF_ATTR_BUILD_ID = 34, // Linux 5.12.
	PERF_ATTR_INHERIT_THREAD = 35, // Linux 5.13.
};

static inline void perf_attr_set_flag(struct perf_event_attr *attr,
				      enum perf_attr_flag flag, bool value)
{
	uint8_t *flags =
		(uint8_t *)attr +
		__builtin_offsetof(struct perf_event_attr, read_format) +
		sizeof(attr->read_format);
	flags[flag / 8] &= ~(1U << flag % 8);
	flags[flag / 8] |= (unsigned)value << flag % 8;
}

#endif
