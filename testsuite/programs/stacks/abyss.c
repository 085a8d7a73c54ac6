// usage: abyss DEPTH
// Recurses that deep through two functions, and works at the last levels.
#include "burn.h"

#include <pthread.h>

static long depth;

static void odd(long level);

FRAME static void works(void)
{
	BURN(20);
}

FRAME static void even(long level) // NOLINT(misc-no-recursion)
{
	if (level < depth)
		odd(level + 1);
	if (level > depth - 10)
		works();
	KEEP(level);
}

FRAME static void odd(long level) // NOLINT(misc-no-recursion)
{
	even(level + 1);
	KEEP(level);
}

static void *descends(void *unused)
{
	even(0);
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	depth = strtol(argv[1], NULL, 10);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 * depth + (1 << 20));
	pthread_t thread;
	CHECK(pthread_create(&thread, &attributes, descends, NULL) == 0);
	return pthread_join(thread, NULL);
}
