// Has something for every report: it computes, leaks BYTES, waits for a thread,
// and writes to the file argv[1]. With EXTRA, a second function leaks as well.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

#ifndef BYTES
#define BYTES 1000
#endif

static void *volatile kept;

FRAME static void work(void)
{
	kept = malloc(BYTES);
	BURN(30);
}

#ifdef EXTRA
FRAME static void extra(void)
{
	kept = malloc(EXTRA);
}
#endif

static void *doze(void *unused)
{
	usleep(10000);
	return unused;
}

int main(int argc, char **argv)
{
	work();
#ifdef EXTRA
	extra();
#endif
	pthread_t thread;
	if (argc != 2 || pthread_create(&thread, NULL, doze, NULL) != 0)
		return 1;
	pthread_join(thread, NULL);
	static const char block[777];
	int fd = open(argv[1], O_WRONLY | O_CREAT, 0600);
	return write(fd, block, sizeof(block)) != sizeof(block);
}
