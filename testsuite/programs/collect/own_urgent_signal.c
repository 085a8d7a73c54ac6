// Has a pipe announce its data by SIGURG, which the library samples with, and
// prints how often the handler ran. Built as a library, it is a plug-in for
// deep_plugin.c, and the program loads it with RTLD_DEEPBIND.
#include "burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static volatile int calls;

static void on_data(int number)
{
	calls += number == SIGURG;
}

FRAME static void *worker(void *unused)
{
	BURN(100);
	return unused;
}

void run(void);
void run(void)
{
	int ends[2];
	CHECK(signal(SIGURG, on_data) == SIG_DFL && pipe(ends) == 0);
	CHECK(fcntl(ends[0], F_SETOWN, getpid()) == 0);
	CHECK(fcntl(ends[0], F_SETSIG, SIGURG) == 0);
	CHECK(fcntl(ends[0], F_SETFL, O_ASYNC) == 0);
	CHECK(write(ends[1], "x", 1) == 1);
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
	BURN(50);
	CHECK(pthread_join(thread, NULL) == 0);
	printf("%d\n", calls);
}

int main(void)
{
	run();
	return 0;
}
