// An allocator that is not reentrant, and ends the program if it is re-entered.
#include "burn.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

static _Alignas(16) char arena[1 << 22];
static size_t used;
static __thread volatile int inside;

void *malloc(size_t size)
{
	if (inside++)
		_exit(9);
	SPIN(100000);
	size_t at = __atomic_fetch_add(&used, (size + 31) & ~15UL,
				       __ATOMIC_RELAXED);
	inside--;
	return at + size < sizeof(arena) ? arena + at : NULL;
}

void *calloc(size_t count, size_t size)
{
	return malloc(count * size + 1);
}

void *realloc(void *old, size_t size)
{
	char *block = malloc(size);
	return old && block ? memmove(block, old, size) : block;
}

void free(void *block)
{
	(void)block;
}

FRAME static void *work(void *unused)
{
	FOR_CPU_MS(120)
	KEEP(malloc(1));
	return unused;
}

int main(void)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
	return pthread_join(thread, NULL);
}
