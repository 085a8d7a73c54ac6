// Waits once in each way. Prints "FUNCTION SECONDS", as it measured each wait.
#include "asleep.h"
#include "host.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

// The oldest versions of these functions. On x86-64 they are not today's, and
// use another layout of pthread_cond_t.
int old_cond_timedwait(pthread_cond_t *, pthread_mutex_t *,
		       const struct timespec *);
int old_cond_destroy(pthread_cond_t *);
__asm__(".symver old_cond_timedwait, pthread_cond_timedwait@" OLDEST_GLIBC "\n"
	".symver old_cond_destroy, pthread_cond_destroy@" OLDEST_GLIBC);

enum {
	WAIT_US = 30000
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER, old_condition;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11_mutex;
static pthread_t other;
static volatile int stage;

static const struct timespec *soon(clockid_t clock)
{
	static struct timespec time;
	clock_gettime(clock, &time);
	time.tv_nsec += WAIT_US * 1000L;
	time.tv_sec += time.tv_nsec / 1000000000;
	time.tv_nsec %= 1000000000;
	return &time;
}

// Returns once the main thread has slept for a while in its next wait.
static void keep_waiting(int next_stage)
{
	stage = next_stage;
	let_sleep(getpid(), WAIT_US);
}

static volatile int finished;

static void await(volatile int *counter, int value)
{
	while (*counter < value)
		sched_yield();
}

FRAME static void hold_mutex(void)
{
	pthread_mutex_lock(&mutex);
	keep_waiting(1);
	pthread_mutex_unlock(&mutex);
	NO_TAIL_CALL();
}

static void *oppose(void *unused)
{
	hold_mutex();
	await(&finished, 1);
	pthread_rwlock_wrlock(&rwlock);
	keep_waiting(2);
	pthread_rwlock_unlock(&rwlock);
	await(&finished, 2);
	mtx_lock(&c11_mutex);
	keep_waiting(3);
	mtx_unlock(&c11_mutex);
	await(&finished, 3);
	keep_waiting(4);
	sem_post(&semaphore);
	await(&finished, 4);
	keep_waiting(5);
	pthread_cond_signal(&condition);
	await(&finished, 5);
	keep_waiting(6);
	pthread_barrier_wait(&barrier);
	await(&finished, 6);
	keep_waiting(7);
	return unused;
}

#define WAIT(name, at_stage, call)                                    \
	FRAME static void name(void)                                  \
	{                                                             \
		await(&stage, at_stage);                              \
		long long start_ns = clock_ns(CLOCK_MONOTONIC);       \
		CHECK(call);                                          \
		printf("%s %.9f\n", #name,                            \
		       (clock_ns(CLOCK_MONOTONIC) - start_ns) / 1e9); \
		finished = at_stage;                                  \
	}

WAIT(on_mutex, 1, pthread_mutex_lock(&mutex) == 0)
WAIT(on_rwlock, 2, pthread_rwlock_rdlock(&rwlock) == 0)
WAIT(on_c11_mutex, 3, mtx_lock(&c11_mutex) == thrd_success)
WAIT(on_semaphore, 4, sem_wait(&semaphore) == 0)
WAIT(on_condition, 5, pthread_cond_wait(&condition, &mutex) == 0)
WAIT(on_barrier, 6, pthread_barrier_wait(&barrier) <= 0)
WAIT(on_join, 7, pthread_join(other, NULL) == 0)
WAIT(timed_mutex, 7,
     pthread_mutex_timedlock(&mutex, soon(CLOCK_REALTIME)) == ETIMEDOUT)
WAIT(timed_rwlock, 7,
     pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC,
				soon(CLOCK_MONOTONIC)) == ETIMEDOUT)
WAIT(timed_semaphore, 7,
     sem_timedwait(&semaphore, soon(CLOCK_REALTIME)) < 0 && errno == ETIMEDOUT)
WAIT(timed_condition, 7,
     pthread_cond_timedwait(&condition, &mutex, soon(CLOCK_REALTIME)) ==
	     ETIMEDOUT)
WAIT(timed_old_condition, 7,
     old_cond_timedwait(&old_condition, &mutex, soon(CLOCK_REALTIME)) ==
		     ETIMEDOUT &&
	     old_cond_destroy(&old_condition) == 0)

FRAME static void uncontended(void)
{
	pthread_mutex_t own = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	for (int i = 0; i < 1000; i++)
		CHECK(pthread_mutex_lock(&own) == 0 &&
		      pthread_mutex_unlock(&own) == 0);
}

static void *end_holding(void *robust)
{
	pthread_mutex_lock(robust);
	return NULL;
}

static void *wait_for_ever(void *unused)
{
	sem_wait(&semaphore);
	return unused;
}

// The wrappers must pass each unusual result of a lock call on to the program.
FRAME static void outcomes(void)
{
	pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP,
			robust;
	CHECK(pthread_mutex_lock(&checked) == 0);
	CHECK(pthread_mutex_lock(&checked) == EDEADLK);

	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attributes);
	pthread_create(&other, NULL, end_holding, &robust);
	pthread_join(other, NULL);
	CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD);
	pthread_mutex_unlock(&robust);

	void *result;
	pthread_create(&other, NULL, wait_for_ever, NULL);
	pthread_cancel(other);
	CHECK(pthread_join(other, &result) == 0 && result == PTHREAD_CANCELED);
}

int main(void)
{
	sem_init(&semaphore, 0, 0);
	mtx_init(&c11_mutex, mtx_plain);
	pthread_barrier_init(&barrier, NULL, 2);
	void (*const steps[])(void) = {
		on_mutex,	 on_rwlock,	  on_c11_mutex,
		on_semaphore,	 on_condition,	  on_barrier,
		on_join,	 timed_mutex,	  timed_rwlock,
		timed_semaphore, timed_condition, timed_old_condition,
		uncontended,	 outcomes,
	};
	pthread_create(&other, NULL, oppose, NULL);
	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++)
		steps[i]();
	return 0;
}
