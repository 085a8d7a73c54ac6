// Locks a robust mutex whose owner died, and that nobody made consistent.
#include "burn.h"

#include <errno.h>
#include <pthread.h>

static pthread_mutex_t mutex;

static void *dies_holding_it(void *unused)
{
	CHECK(pthread_mutex_lock(&mutex) == 0);
	return unused;
}

int main(void)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&mutex, &attributes);
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, dies_holding_it, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD);
	pthread_mutex_unlock(&mutex);
	for (int i = 0; i < 2; i++)
		CHECK(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);
	return 0;
}
