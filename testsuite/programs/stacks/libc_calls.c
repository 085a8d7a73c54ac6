// Makes calls of the C library, each from a function of its own. With "wait",
// threads block in them; otherwise it reads its input and writes some bytes.
#include "burn.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t spare = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_t first_thread;
static sem_t empty;
static int input[2]; // Standard input, until this becomes a silent pipe.
// The compiler cannot know this size, so _FORTIFY_SOURCE must check it.
static volatile size_t four = 4;

#define CALLER(name, ...)                              \
	FRAME static void *calls_##name(void *unused)  \
	{                                              \
		char bytes[8] = "";                    \
		KEEP(bytes);                           \
		long result = (long)name(__VA_ARGS__); \
		KEEP(result);                          \
		return unused;                         \
	}

CALLER(read, input[0], bytes, four)
CALLER(poll, NULL, 0, -1)
CALLER(pause)
CALLER(pthread_mutex_lock, &held)
CALLER(pthread_cond_wait, &never, &spare)
CALLER(pthread_join, first_thread, NULL)
CALLER(sem_wait, &empty)
CALLER(fgets, bytes, (int)four, stdin)
CALLER(getchar)
CALLER(printf, "%zu\n", four)

int main(int count, char **words)
{
	if (count < 2 || strcmp(words[1], "wait") != 0) {
		calls_read(NULL);
		calls_fgets(NULL);
		calls_getchar(NULL);
		calls_printf(NULL);
		return 0;
	}
	void *(*const waits[])(void *) = {
		calls_read,	    calls_poll,
		calls_pause,	    calls_pthread_mutex_lock,
		calls_pthread_join, calls_pthread_cond_wait,
		calls_sem_wait,
	};
	CHECK(pipe(input) == 0 && sem_init(&empty, 0, 0) == 0);
	pthread_mutex_lock(&held);
	pthread_mutex_lock(&spare);
	first_thread = pthread_self();
	for (size_t i = 0; i < sizeof(waits) / sizeof(*waits); i++)
		CHECK(pthread_create(&(pthread_t){ 0 }, NULL, waits[i], NULL) ==
		      0);
	usleep(500000);
	return 0;
}
