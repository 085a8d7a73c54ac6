// Hundreds of threads sleep. It prints how long they took in all.
#include "burn.h"

#include <pthread.h>
#include <unistd.h>

enum {
	CROWD = 400
};

static long long slept_ns;

FRAME static void *member(void *unused)
{
	long long start = clock_ns(CLOCK_MONOTONIC);
	CHECK(usleep(2000000) == 0);
	__atomic_add_fetch(&slept_ns, clock_ns(CLOCK_MONOTONIC) - start,
			   __ATOMIC_RELAXED);
	return unused;
}

int main(void)
{
	static pthread_t threads[CROWD];
	for (int i = 0; i < CROWD; i++)
		CHECK(pthread_create(&threads[i], NULL, member, NULL) == 0);
	for (int i = 0; i < CROWD; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	printf("member %f\n", (double)slept_ns / 1e9);
	return 0;
}
