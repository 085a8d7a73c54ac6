// Takes an uncontended mutex again and again, with a little work inside. With
// an argument it first starts a thread, so that glibc takes no short cut.
#include "burn.h"

#include <pthread.h>

static void *idle(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_t thread;
	if (argc > 1 && pthread_create(&thread, NULL, idle, argv) == 0)
		pthread_join(thread, NULL);
	unsigned long state = 1;
	long long start_ns = CPU_NS();
	for (int i = 0; i < 10000000; i++) {
		pthread_mutex_lock(&mutex);
		for (int step = 0; step < 10; step++)
			state = (state ^ state >> 7) * 0x9e3779b97f4a7c15;
		KEEP(state);
		pthread_mutex_unlock(&mutex);
	}
	printf("%lld\n", CPU_NS() - start_ns);
	return 0;
}
