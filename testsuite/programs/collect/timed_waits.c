// Ways to wait, one of which the argument names. Each prints how long it really
// took, as "NAME SECONDS".
#include "burn.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ADD_TIME(total, call)                                                 \
	do {                                                                  \
		long long start = clock_ns(CLOCK_MONOTONIC);                  \
		call;                                                         \
		(total) += (double)(clock_ns(CLOCK_MONOTONIC) - start) / 1e9; \
	} while (0)

FRAME static void short_nap(void)
{
	usleep(200);
	NO_TAIL_CALL();
}

FRAME static void long_nap(void)
{
	usleep(300000);
	NO_TAIL_CALL();
}

FRAME static void computes(double ms)
{
	BURN(ms);
}

// Shares one CPU with a busy child. Under SCHED_BATCH a wake-up does not
// preempt that child, so each nap ends with a long wait for the CPU.
static void crowded(void)
{
	cpu_set_t one;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
	pid_t hog = fork();
	if (hog == 0)
		for (prctl(PR_SET_PDEATHSIG, SIGKILL);;)
			SPIN(1000000);
	CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }) ==
	      0);
	double short_naps = 0, long_naps = 0, computing = 0;
	ADD_TIME(long_naps, long_nap());
	while (short_naps < 1)
		ADD_TIME(short_naps, short_nap());
	ADD_TIME(computing, computes(150));
	printf("short_nap %f\nlong_nap %f\ncomputes %f\n", short_naps,
	       long_naps, computing);
	kill(hog, SIGKILL);
	waitpid(hog, NULL, 0);
}

static void *naps(void *unused)
{
	long_nap();
	return unused;
}

static void phases(void)
{
	double joining = 0;
	for (int i = 0; i < 40; i++) {
		computes(2);
		usleep(3000);
	}
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, naps, NULL) == 0);
	ADD_TIME(joining, pthread_join(thread, NULL));
	printf("join %f\n", joining);
	computes(50);
}

static void as_daemon(void)
{
	CHECK(daemon(1, 1) == 0);
	double napping = 0;
	ADD_TIME(napping, long_nap());
	ADD_TIME(napping, long_nap());
	printf("long_nap %f\n", napping);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	if (strcmp(argv[1], "crowded") == 0)
		crowded();
	else if (strcmp(argv[1], "phases") == 0)
		phases();
	else
		as_daemon();
	return 0;
}
