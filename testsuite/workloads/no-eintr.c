// A program with no signal handlers treats EINTR from nanosleep, poll,
// epoll_wait or read as fatal.
//
// build: -pthread
// expect: main;serve 0.40
// expect: background 0.60
#include "burn.h"
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

FRAME static void *background(void *arg)
{
	errno = EDOM;
	BURN(600);
	CHECK(errno == EDOM);
	return arg;
}

FRAME static void serve(int epoll_fd, int timer_fd)
{
	const struct itimerspec once = { .it_value = { 0, 300000 } };
	struct epoll_event event;
	unsigned long long expirations;
	FOR_CPU_MS(400)
	{
		BURN(0.7);
		CHECK(nanosleep(&once.it_value, NULL) == 0);
		BURN(0.7);
		CHECK(poll(NULL, 0, 1) == 0);
		BURN(0.7);
		CHECK(epoll_wait(epoll_fd, &event, 1, 1) == 0);
		BURN(0.7);
		CHECK(timerfd_settime(timer_fd, 0, &once, NULL) == 0);
		CHECK(read(timer_fd, &expirations, sizeof expirations) ==
		      sizeof expirations);
		// Even a poll that does not wait fails if a signal arrives
		// while it is in the kernel.
		for (int i = 0; i < 200; i++)
			CHECK(poll(NULL, 0, 0) == 0);
	}
}

int main(void)
{
	pthread_t thread;
	int epoll_fd = epoll_create1(0),
	    timer_fd = timerfd_create(CLOCK_MONOTONIC, 0);
	CHECK(epoll_fd >= 0 && timer_fd >= 0);
	CHECK(pthread_create(&thread, NULL, background, NULL) == 0);
	serve(epoll_fd, timer_fd);
	CHECK(pthread_join(thread, NULL) == 0);
	puts("never interrupted");
	return 0;
}
