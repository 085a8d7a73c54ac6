// Waits on futexes through syscall(), and waits that never return. Each lasts
// about WAIT_US. With an argument, the process ends by killing itself.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : abort())

enum {
	WAIT_US = 100000
};

static int mutex = 2, counter = 2;
static sem_t never_posted;
static pthread_mutex_t never_unlocked = PTHREAD_MUTEX_INITIALIZER;
static sigjmp_buf way_out;

static KEEP void *on_mutex(void *unused)
{
	CHECK(syscall(SYS_futex, &mutex, FUTEX_WAIT_BITSET_PRIVATE, 2, NULL,
		      NULL, FUTEX_BITSET_MATCH_ANY) == 0);
	return unused;
}

static KEEP void *on_counter(void *unused)
{
	CHECK(syscall(SYS_futex, &counter, FUTEX_WAIT_PRIVATE, 2, NULL) == 0);
	return unused;
}

static KEEP void wake(int *word, int value)
{
	// Moving the sleepers to the same word counts them.
	while (syscall(SYS_futex, word, FUTEX_REQUEUE_PRIVATE, 0, 1L, word) < 1)
		usleep(1000);
	usleep(WAIT_US);
	__atomic_store_n(word, value, __ATOMIC_SEQ_CST);
	CHECK(syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1) == 1);
}

static KEEP void without_waiting(void)
{
	CHECK(syscall(SYS_futex, &mutex, FUTEX_WAIT_PRIVATE, 9, NULL) == -1 &&
	      errno == EAGAIN);
	// The kernel refuses an empty bit set, which is the sixth argument.
	CHECK(syscall(SYS_futex, &mutex, FUTEX_WAIT_BITSET, 0, NULL, NULL,
		      0L) == -1 &&
	      errno == EINVAL);
}

static KEEP void *cancelled(void *unused)
{
	CHECK(sem_wait(&never_posted) == 1);
	return unused;
}

static void jump(int number)
{
	siglongjmp(way_out, number);
}

static KEEP void jumped_out(void)
{
	signal(SIGALRM, jump);
	ualarm(WAIT_US, 0);
	if (!sigsetjmp(way_out, 1))
		CHECK(sem_wait(&never_posted) == 1);
}

static KEEP void jumped_out_of_mutex(void)
{
	static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&held);
	if (!sigsetjmp(way_out, 1)) {
		ualarm(WAIT_US, 0);
		CHECK(pthread_mutex_lock(&held) == EINVAL);
	}
}

static KEEP void *deadlocked(void *unused)
{
	CHECK(pthread_mutex_lock(&never_unlocked) == EINVAL);
	return unused;
}

int main(int argc, char **argv)
{
	(void)argv;
	pthread_t thread;
	sem_init(&never_posted, 0, 0);
	jumped_out();
	jumped_out_of_mutex();
	pthread_create(&thread, NULL, on_mutex, NULL);
	wake(&mutex, 0);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, on_counter, NULL);
	wake(&counter, 3);
	pthread_join(thread, NULL);
	without_waiting();

	pthread_create(&thread, NULL, cancelled, NULL);
	usleep(WAIT_US);
	pthread_cancel(thread);
	pthread_join(thread, NULL);

	pthread_mutex_lock(&never_unlocked);
	pthread_create(&thread, NULL, deadlocked, NULL);
	usleep(WAIT_US);
	if (argc > 1)
		raise(SIGKILL);
	return 0;
}
