// Wraps the functions that wait for a lock, and times each wait. It also
// records who releases a mutex that other threads are waiting for.
//
// Most locks are free, and reading the clock would cost more than taking them.
// So a wrapper normally tries the lock first, and times the call only if that
// fails. Barriers, joins, condition variables and robust mutexes are not tried,
// and nothing is when `traces_all` is set.
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include "collector/tracers/libc_hooks.h"
#include "common/arch/host.h"

// clang-format off
#define WRAPPED(X) \
	X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_unlock) \
	X(pthread_mutex_timedlock) \
	X(pthread_rwlock_rdlock) X(pthread_rwlock_timedrdlock) \
	X(pthread_rwlock_wrlock) X(pthread_rwlock_timedwrlock) \
	X(pthread_cond_wait) X(pthread_cond_timedwait) \
	X(pthread_barrier_wait) X(sem_wait) X(sem_timedwait) \
	X(pthread_join) X(pthread_timedjoin_np) \
	X(mtx_lock) X(mtx_timedlock) X(mtx_unlock) X(cnd_wait) \
	X(cnd_timedwait) X(thrd_join)

// These come with the version of glibc that introduced them.
#define WRAPPED_SINCE(X) \
	X(pthread_cond_clockwait, "2.30") X(pthread_mutex_clocklock, "2.30") \
	X(pthread_rwlock_clockrdlock, "2.30") X(sem_clockwait, "2.30") \
	X(pthread_rwlock_clockwrlock, "2.30") X(pthread_clockjoin_np, "2.31")

#define NEWER_MEMBER(name, version) REAL_MEMBER(name)
#define NEWER_EXPORT(name, version) EXPORT_MOVED_SINCE(name, version);
#define NEWER_FIND(name, version) \
	real.name = libc_is_at_least(version) ? find_next(#name) \
					      : (void *)absent_returns_error;
// clang-format on

static struct {
	WRAPPED(REAL_MEMBER)
	WRAPPED_SINCE(NEWER_MEMBER)
	__typeof__(&pthread_cond_wait) old_cond_wait;
	__typeof__(&pthread_cond_timedwait) old_cond_timedwait;
} real;

WRAPPED_SINCE(NEWER_EXPORT)

enum {
	GLIBC_ROBUST_KIND = 16
};

// It is weak, since only glibc 2.32 and later have it.
extern char __libc_single_threaded __attribute__((weak));

static bool is_on, traces_all;
static uint64_t threshold_ns;
static syscall_fn *next_syscall = early_syscall;

static void find_real(void)
{
	int saved_errno = errno;
	AUTO(end_look_ups) bool was_hiding = begin_look_ups();
	WRAPPED(REAL_FIND)
	WRAPPED_SINCE(NEWER_FIND)
	if (!libc_is_at_least("2.30"))
		real.sem_clockwait = (void *)absent_sets_errno;
	next_syscall = find_next("syscall");
#ifdef HOST_NEW_CONDITION_GLIBC
// glibc has two incompatible versions of these functions, and each caller must
// reach the one that it was linked with. Before glibc 2.36, dlsym() finds the
// older one, so then ask for the newer by name.
#define FIND_VERSIONS(name)                                               \
	real.old_##name =                                                 \
		dlvsym(RTLD_NEXT, "pthread_" #name, HOST_FIRST_GLIBC);    \
	if (real.pthread_##name == real.old_##name)                       \
		real.pthread_##name = dlvsym(RTLD_NEXT, "pthread_" #name, \
					     HOST_NEW_CONDITION_GLIBC);
	FIND_VERSIONS(cond_wait)
	FIND_VERSIONS(cond_timedwait)
#endif
	forget_failed_look_ups();
	errno = saved_errno;
}

// Look the functions up here and not on first use. The first caller may be an
// allocator that holds its own lock, and dlsym() may allocate.
__attribute__((constructor)) static void start(void)
{
	find_real();
	const struct descriptor *asked = tracing_asked();
	if (!asked || !asked->trace_locks)
		return;
	threshold_ns = asked->lock_threshold_us < 0
			       ? USUAL_LOCK_THRESHOLD_US * NS_PER_US
			       : asked->lock_threshold_us * NS_PER_US;
	traces_all = !threshold_ns;
	is_on = true;
	redirect_exports();
}

static uint64_t now_if_on(void)
{
	return is_on ? erprof_tracing.now_ns() : 0;
}

struct timed_wait {
	struct lock_wait wait;
	struct _pthread_cleanup_buffer cleanup;
};

static void record_wait(void *argument)
{
	struct lock_wait *wait = argument;
	wait->end_ns = erprof_tracing.now_ns();
	wait->is_too_short |= wait->end_ns - wait->start_ns < threshold_ns;
	erprof_tracing.waited(wait);
}

static void begin_wait(struct timed_wait *timed, enum lock_type type,
		       uint64_t lock)
{
	struct lock_wait *wait = &timed->wait;
	*wait = (struct lock_wait){ type, lock, .start_ns = now_if_on() };
	if (!wait->start_ns)
		return;
	erprof_tracing.waiting(wait);
	// The time that it took to write that down is not part of the wait.
	wait->start_ns = erprof_tracing.now_ns();
	// A signal handler may leave any wait by longjmp(), to time it out.
	_pthread_cleanup_push(&timed->cleanup, record_wait, wait);
}

static void end_wait(struct timed_wait *timed)
{
	if (!timed->wait.start_ns)
		return;
	_pthread_cleanup_pop(&timed->cleanup, false);
	record_wait(&timed->wait);
}

#define TIMED(type, lock, call)                              \
	({                                                   \
		struct timed_wait timed_;                    \
		begin_wait(&timed_, type, (uint64_t)(lock)); \
		int result_ = call;                          \
		end_wait(&timed_);                           \
		result_;                                     \
	})

// Reads glibc's futex word. A normal mutex holds 2 there when it is contended;
// a robust or priority-inheriting one has the FUTEX_WAITERS bit set.
static inline bool has_waiters(const void *lock)
{
	const pthread_mutex_t *mutex = lock;
	unsigned word =
		__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
	return word == 2 || (word & FUTEX_WAITERS);
}

// The current time if this unlock will let a waiting thread in, or else 0. An
// inner unlock of a recursive mutex lets nobody in.
static uint64_t time_of_release(const void *lock)
{
	const pthread_mutex_t *mutex = lock;
	return has_waiters(mutex) && mutex->__data.__count <= 1 ? now_if_on()
								: 0;
}

static int end_release(const void *mutex, uint64_t time_ns, int failure)
{
	if (time_ns && !failure)
		erprof_tracing.released(LOCK_MUTEX, (uint64_t)mutex, time_ns);
	return failure;
}

__attribute__((noinline)) static int wait_for_mutex(pthread_mutex_t *mutex)
{
	return TIMED(LOCK_MUTEX, mutex, REAL(pthread_mutex_lock)(mutex));
}

// Tries to take the mutex without waiting. If that works, `*result_ret` is what
// pthread_mutex_lock() would have returned.
static inline bool try_mutex(pthread_mutex_t *mutex, int *result_ret)
{
	// Never try a robust mutex. If it is unrecoverable, glibc's trylock
	// fails but leaves it locked.
	if (mutex->__data.__kind & GLIBC_ROBUST_KIND)
		return false;
	*result_ret = real.pthread_mutex_trylock(mutex);
	return *result_ret == 0 || *result_ret == EOWNERDEAD;
}

__attribute__((noinline)) static int lock_shared_mutex(pthread_mutex_t *mutex)
{
	int result;
	return try_mutex(mutex, &result) ? result : wait_for_mutex(mutex);
}

static inline bool may_try(void)
{
	return is_on && !traces_all;
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	if (!may_try())
		return wait_for_mutex(mutex);
	// In a process with one thread, glibc's lock skips the atomic
	// instruction but its trylock does not. So if the mutex is free,
	// locking it is faster.
	if (&__libc_single_threaded && __libc_single_threaded &&
	    !mutex->__data.__lock)
		return real.pthread_mutex_lock(mutex);
	return lock_shared_mutex(mutex);
}

__attribute__((noinline)) static int hand_over(pthread_mutex_t *mutex)
{
	uint64_t time_ns = time_of_release(mutex);
	return end_release(mutex, time_ns, REAL(pthread_mutex_unlock)(mutex));
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	return is_on && !has_waiters(mutex) ? real.pthread_mutex_unlock(mutex)
					    : hand_over(mutex);
}

EXPORT int mtx_unlock(mtx_t *mutex)
{
	uint64_t time_ns = time_of_release(mutex);
	return end_release(mutex, time_ns, REAL(mtx_unlock)(mutex));
}

// Defines a wrapper. It returns 0 at once if the expression `is_taken` gets the
// lock, and otherwise times the real function.
#define WAIT_UNLESS(is_taken, type, name, parameters, arguments)               \
	__attribute__((noinline)) static int wait_in_##name parameters         \
	{                                                                      \
		return TIMED(type, lock, REAL(name) arguments);                \
	}                                                                      \
	EXPORT int name parameters                                             \
	{                                                                      \
		return may_try() && (is_taken) ? 0 : wait_in_##name arguments; \
	}

#define DEADLINE const struct timespec *deadline

// The timed functions reject a bad clock or deadline even when the lock is
// free. Such a call must go to the real function, to get its error.
static bool is_valid(clockid_t clock, DEADLINE)
{
	return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) &&
	       deadline && (uint64_t)deadline->tv_nsec < NS_PER_S;
}

#define THREE_FORMS(try, type, lock_type, plain, timed, clocked)             \
	WAIT_UNLESS(try(lock) == 0, type, plain, (lock_type * lock), (lock)) \
	WAIT_UNLESS(is_valid(CLOCK_REALTIME, deadline) && try(lock) == 0,    \
		    type, timed, (lock_type * lock, DEADLINE),               \
		    (lock, deadline))                                        \
	WAIT_UNLESS(is_valid(clock, deadline) && try(lock) == 0, type,       \
		    clocked, (lock_type * lock, clockid_t clock, DEADLINE),  \
		    (lock, clock, deadline))

// sem_wait() is a cancellation point and sem_trywait() is not, so test for
// cancellation here.
static int try_semaphore(sem_t *semaphore)
{
	pthread_testcancel();
	int saved_errno = errno, result = sem_trywait(semaphore);
	errno = saved_errno;
	return result;
}

THREE_FORMS(pthread_rwlock_tryrdlock, LOCK_RWLOCK, pthread_rwlock_t,
	    pthread_rwlock_rdlock, pthread_rwlock_timedrdlock,
	    pthread_rwlock_clockrdlock)
THREE_FORMS(pthread_rwlock_trywrlock, LOCK_RWLOCK, pthread_rwlock_t,
	    pthread_rwlock_wrlock, pthread_rwlock_timedwrlock,
	    pthread_rwlock_clockwrlock)
THREE_FORMS(try_semaphore, LOCK_SEMAPHORE, sem_t, sem_wait, sem_timedwait,
	    sem_clockwait)

WAIT_UNLESS(mtx_trylock(lock) == thrd_success, LOCK_MUTEX, mtx_lock,
	    (mtx_t * lock), (lock))
WAIT_UNLESS(mtx_trylock(lock) == thrd_success, LOCK_MUTEX, mtx_timedlock,
	    (mtx_t * lock, DEADLINE), (lock, deadline))

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, DEADLINE)
{
	int result;
	if (may_try() && try_mutex(mutex, &result))
		return result;
	return TIMED(LOCK_MUTEX, mutex,
		     REAL(pthread_mutex_timedlock)(mutex, deadline));
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
				   DEADLINE)
{
	int result;
	if (may_try() && is_valid(clock, deadline) && try_mutex(mutex, &result))
		return result;
	return TIMED(LOCK_MUTEX, mutex,
		     REAL(pthread_mutex_clocklock)(mutex, clock, deadline));
}

#define WAIT(type, name, parameters, arguments) \
	WAIT_UNLESS(false, type, name, parameters, arguments)

WAIT(LOCK_BARRIER, pthread_barrier_wait, (pthread_barrier_t * lock), (lock))
WAIT(LOCK_THREAD, pthread_join, (pthread_t lock, void **ret), (lock, ret))
WAIT(LOCK_THREAD, pthread_timedjoin_np, (pthread_t lock, void **ret, DEADLINE),
     (lock, ret, deadline))
WAIT(LOCK_THREAD, pthread_clockjoin_np,
     (pthread_t lock, void **ret, clockid_t clock, DEADLINE),
     (lock, ret, clock, deadline))
WAIT(LOCK_THREAD, thrd_join, (thrd_t lock, int *ret), (lock, ret))

// Waiting on a condition variable releases the mutex, so that release is
// recorded too.
#define CONDITION_WAIT(name, member, parameters, arguments)                 \
	EXPORT int name parameters;                                         \
	int name parameters                                                 \
	{                                                                   \
		end_release(mutex, time_of_release(mutex), 0);              \
		return TIMED(LOCK_CONDITION, lock, REAL(member) arguments); \
	}

#define CONDITION pthread_cond_t *lock, pthread_mutex_t *mutex

// NOLINTBEGIN(readability-redundant-declaration)
CONDITION_WAIT(cnd_wait, cnd_wait, (cnd_t * lock, mtx_t *mutex), (lock, mutex))
CONDITION_WAIT(cnd_timedwait, cnd_timedwait,
	       (cnd_t * lock, mtx_t *mutex, DEADLINE), (lock, mutex, deadline))
CONDITION_WAIT(pthread_cond_clockwait, pthread_cond_clockwait,
	       (CONDITION, clockid_t clock, DEADLINE),
	       (lock, mutex, clock, deadline))

#ifdef HOST_NEW_CONDITION_GLIBC
#define VERSIONS_OF(name, parameters, arguments)                             \
	CONDITION_WAIT(erprof_new_##name, pthread_##name, parameters,        \
		       arguments)                                            \
	CONDITION_WAIT(erprof_old_##name, old_##name, parameters, arguments) \
	__asm__(".symver erprof_new_" #name ", pthread_" #name               \
		"@@" HOST_NEW_CONDITION_GLIBC "\n"                           \
		".symver erprof_old_" #name ", pthread_" #name               \
		"@" HOST_FIRST_GLIBC);
#else
#define VERSIONS_OF(name, parameters, arguments) \
	CONDITION_WAIT(pthread_##name, pthread_##name, parameters, arguments)
#endif

VERSIONS_OF(cond_wait, (CONDITION), (lock, mutex))
VERSIONS_OF(cond_timedwait, (CONDITION, DEADLINE), (lock, mutex, deadline))
// NOLINTEND(readability-redundant-declaration)

// Rust's locks, std::future, std::atomic::wait and many libraries call futex
// through syscall(). glibc's own locks do not, so no wait is seen twice.
enum {
	// Older headers lack these. The numbers of the system calls are the
	// same on every architecture.
	FUTEX_LOCK_PI_MONOTONIC = 13,
	CALL_FUTEX_WAITV = 449,
	CALL_FUTEX_WAIT = 455,
	CONTENDED = 2,
};

static long wait_for_futex(int command, SYSCALL_PARAMETERS)
{
	struct timed_wait timed;
	begin_wait(&timed, LOCK_FUTEX, a);
	long result = next_syscall(SYSCALL_ARGUMENTS);
	// Any other error means that the call did not sleep, mostly because the
	// word had changed already.
	timed.wait.is_too_short = result < 0 && errno != ETIMEDOUT &&
				  errno != EINTR && !traces_all;
	timed.wait.is_kernel_mutex =
		command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI_MONOTONIC;
	timed.wait.may_be_mutex =
		number == SYS_futex && (uint32_t)c == CONTENDED;
	end_wait(&timed);
	return result;
}

static long release_futex(int command, SYSCALL_PARAMETERS)
{
	uint64_t time_ns = erprof_tracing.now_ns();
	long result = next_syscall(SYSCALL_ARGUMENTS);
	if (command == FUTEX_UNLOCK_PI ? result == 0 : result > 0)
		erprof_tracing.released(LOCK_FUTEX, a, time_ns);
	return result;
}

__attribute__((noinline)) static long call_futex(SYSCALL_PARAMETERS)
{
	int command =
		number == SYS_futex ? (int)b & FUTEX_CMD_MASK : FUTEX_WAIT;
	switch (command) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI_MONOTONIC:
		return wait_for_futex(command, SYSCALL_ARGUMENTS);
	case FUTEX_UNLOCK_PI:
		return release_futex(command, SYSCALL_ARGUMENTS);
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
		// The unlock of a mutex wakes one thread.
		return (int)c == 1 ? release_futex(command, SYSCALL_ARGUMENTS)
				   : next_syscall(SYSCALL_ARGUMENTS);
	default:
		return next_syscall(SYSCALL_ARGUMENTS);
	}
}

long wrap_syscall(SYSCALL_PARAMETERS)
{
	if (is_on && (number == SYS_futex || number == CALL_FUTEX_WAITV ||
		      number == CALL_FUTEX_WAIT))
		return call_futex(SYSCALL_ARGUMENTS);
	return next_syscall(SYSCALL_ARGUMENTS);
}
