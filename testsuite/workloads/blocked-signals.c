// Workers run with every signal blocked, one by inheritance and one by its own
// call.
//
// build: -pthread
// expect: born_blocked;masked_work 0.45
// expect: blocks_itself;masked_work 0.35
// expect: main;open_work 0.20
#include "burn.h"
#include <pthread.h>
#include <signal.h>

static sigset_t everything;

FRAME static void open_work(void)
{
	BURN(200);
}

// After the work, the signal mask must read back as it was set, and no signal
// may be pending.
FRAME static void masked_work(int ms)
{
	BURN(ms);
	sigset_t mask, pending;
	CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 &&
	      sigpending(&pending) == 0);
	for (int sig = 1; sig <= SIGRTMAX; sig++) {
		if (sig != SIGKILL && sig != SIGSTOP &&
		    sigismember(&everything, sig) == 1)
			CHECK(sigismember(&mask, sig) == 1 &&
			      sigismember(&pending, sig) == 0);
	}
}

FRAME static void *born_blocked(void *arg)
{
	masked_work(450);
	return arg;
}

FRAME static void *blocks_itself(void *arg)
{
	CHECK(pthread_sigmask(SIG_SETMASK, &everything, NULL) == 0);
	masked_work(350);
	return arg;
}

int main(void)
{
	pthread_t threads[2];
	sigset_t before;
	sigfillset(&everything);
	CHECK(pthread_sigmask(SIG_BLOCK, &everything, &before) == 0);
	CHECK(pthread_create(&threads[0], NULL, born_blocked, NULL) == 0);
	CHECK(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
	CHECK(pthread_create(&threads[1], NULL, blocks_itself, NULL) == 0);
	open_work();
	for (int i = 0; i < 2; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	puts("masks intact");
	return 0;
}
