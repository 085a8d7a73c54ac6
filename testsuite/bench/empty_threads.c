// usage: empty_threads THREADS PROCESSES
// Creates and joins empty threads, one at a time, and prints the mean time for
// one in nanoseconds. Then it forks children that end at once.
#include "burn.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void *do_nothing(void *argument)
{
	return argument;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	long thread_count = atol(argv[1]);
	long long start_ns = clock_ns(CLOCK_MONOTONIC);
	for (long i = 0; i < thread_count; i++) {
		pthread_t thread;
		CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0);
		CHECK(pthread_join(thread, NULL) == 0);
	}
	long long elapsed_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
	for (long i = atol(argv[2]); i > 0; i--) {
		if (fork() == 0)
			exit(0);
		CHECK(wait(NULL) > 0);
	}
	if (thread_count)
		printf("%lld\n", elapsed_ns / thread_count);
	return 0;
}
