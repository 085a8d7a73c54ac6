// 800 threads live 0.5 ms each, less than one sampling period, yet use over a
// third of the time.
//
// build: -pthread
// expect: brief_thread;brief_job 0.38
// expect: main;steady_job 0.57
#include "burn.h"
#include <pthread.h>

// Starting and ending the threads takes the other few percent.
enum {
	BATCHES = 200,
	BATCH_SIZE = 4
};

FRAME static void brief_job(void)
{
	BURN(0.5);
}
FRAME static void steady_job(void)
{
	BURN(600);
}

FRAME static void *brief_thread(void *arg)
{
	brief_job();
	return arg;
}

int main(void)
{
	for (int batch = 0; batch < BATCHES; batch++) {
		pthread_t threads[BATCH_SIZE];
		for (int i = 0; i < BATCH_SIZE; i++)
			CHECK(pthread_create(&threads[i], NULL, brief_thread,
					     NULL) == 0);
		for (int i = 0; i < BATCH_SIZE; i++)
			CHECK(pthread_join(threads[i], NULL) == 0);
	}
	steady_job();
	printf("joined %d threads\n", BATCHES * BATCH_SIZE);
	return 0;
}
