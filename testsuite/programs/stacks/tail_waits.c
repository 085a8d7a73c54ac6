// Two threads wait in pthread_join(), which they reach by a tail call.
#include "burn.h"

#include <pthread.h>
#include <unistd.h>

static volatile int gives_up;

FRAME static int finish(pthread_t thread)
{
	return pthread_join(thread, NULL);
}

FRAME static int finish_or_detach(pthread_t thread)
{
	return gives_up ? pthread_detach(thread) : pthread_join(thread, NULL);
}

FRAME static void *sure(void *thread)
{
	int result = finish(*(pthread_t *)thread);
	KEEP(result);
	return NULL;
}

FRAME static void *unsure(void *thread)
{
	int result = finish_or_detach(*(pthread_t *)thread);
	KEEP(result);
	return NULL;
}

int main(void)
{
	pthread_t threads[3] = { pthread_self() };
	CHECK(pthread_create(&threads[1], NULL, sure, &threads[0]) == 0);
	CHECK(pthread_create(&threads[2], NULL, unsure, &threads[1]) == 0);
	usleep(500000);
	return 0;
}
