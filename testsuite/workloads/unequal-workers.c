// Four threads run at once with unequal work while the main thread only waits.
//
// build: -pthread
// expect: first;crunch 0.10
// expect: second;crunch 0.20
// expect: third;crunch 0.30
// expect: fourth;crunch 0.40
// forbid: main;crunch
#include "burn.h"
#include <pthread.h>

FRAME static void crunch(int ms)
{
	BURN(ms);
}

FRAME static void *first(void *arg)
{
	crunch(100);
	return arg;
}
FRAME static void *second(void *arg)
{
	crunch(200);
	return arg;
}
FRAME static void *third(void *arg)
{
	crunch(300);
	return arg;
}
FRAME static void *fourth(void *arg)
{
	crunch(400);
	return arg;
}

int main(void)
{
	void *(*const bodies[4])(void *) = { first, second, third, fourth };
	pthread_t threads[4];
	static char tickets[4];
	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&threads[i], NULL, bodies[i],
				     &tickets[i]) == 0);
	for (int i = 0; i < 4; i++) {
		void *result;
		CHECK(pthread_join(threads[i], &result) == 0 &&
		      result == &tickets[i]);
	}
	puts("joined 4 threads");
	return 0;
}
