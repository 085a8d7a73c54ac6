// Threads that sleep, poll, compute and wait for one another. It prints how
// long each phase really took, as "NAME SECONDS".
#include "burn.h"

#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/api/collectorAPI.h"

#define TIMED(name, call)                                                  \
	do {                                                               \
		long long start = clock_ns(CLOCK_MONOTONIC);               \
		call;                                                      \
		printf("%s %f\n", name,                                    \
		       (double)(clock_ns(CLOCK_MONOTONIC) - start) / 1e9); \
		fflush(stdout);                                            \
	} while (0)

FRAME static void nap(long ms)
{
	char locals[100];
	CHECK(nanosleep(&(struct timespec){ 0, ms * 1000000 }, NULL) == 0);
	KEEP(locals);
}

FRAME static void sleeps(int depth)
{
	if (depth)
		sleeps(depth - 1);
	else
		nap(500);
	NO_TAIL_CALL();
}

FRAME static void polls(void)
{
	struct epoll_event event;
	int fd = epoll_create1(0);
	for (int i = 0; i < 10; i++) {
		CHECK(poll(NULL, 0, 25) == 0);
		CHECK(epoll_wait(fd, &event, 1, 25) == 0);
	}
}

FRAME static void computes(void)
{
	BURN(400);
}

static void *worker(void *unused)
{
	TIMED("computes", computes());
	return unused;
}

FRAME static void joins(void)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}

FRAME static void child_sleeps(void)
{
	nap(500);
	NO_TAIL_CALL();
}

FRAME static void while_paused(void)
{
	nap(300);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	(void)argv;
	pid_t pid = fork();
	if (pid == 0) {
		TIMED("child_sleeps", child_sleeps());
		return 0;
	}
	TIMED("sleeps", sleeps(3000));
	TIMED("polls", polls());
	TIMED("joins", joins());
	if (argc > 1) {
		collector_pause();
		while_paused();
		collector_resume();
	}
	return waitpid(pid, NULL, 0) != pid;
}
