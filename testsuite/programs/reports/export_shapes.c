// Stacks that are hard to export: inlined, mutually recursive, in two threads
// one after the other, and with names and source text that look like markup:
// </script><img src=x onerror="document.title='broken'"> ]]> &amp;
#include "burn.h"

#include <pthread.h>

static inline __attribute__((always_inline)) void inlined(int ms)
{
	BURN(ms); // The inlined line.
}

FRAME void leaf(int ms)
{
	inlined(ms); // The call site.
}

FRAME void pong(int depth);

FRAME void ping(int depth)
{
	leaf(15);
	pong(depth);
	NO_TAIL_CALL();
}

FRAME void pong(int depth)
{
	if (depth)
		ping(depth - 1);
	BURN(10);
}

FRAME void hostile(void) __asm__("\"</script><img/src=x>]]>&\xef\xbf\xbe\"");

void hostile(void)
{
	BURN(40); // </script><img src=x>
}

FRAME void *worker(void *ms)
{
	pthread_setname_np(pthread_self(), "<img src=x>\xff");
	leaf(atoi(ms));
	hostile();
	NO_TAIL_CALL();
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc > 1);
	ping(3);
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, worker, argv[1]) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	return 0;
}
