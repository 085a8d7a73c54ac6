// A library whose constructor runs a thread before the collector's has run.
#include "burn.h"

#include <pthread.h>

FRAME static void *early_worker(void *unused)
{
	BURN(120);
	return unused;
}

__attribute__((constructor)) static void start_early(void)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, early_worker, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}
