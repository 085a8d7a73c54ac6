// A program that loads itself, built as a library, with RTLD_DEEPBIND. The
// plug-in frees the program's blocks, and allocates, waits and writes.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

static void *volatile seen;

#ifdef PLUGIN
void plugin_free(void *block);
void plugin_free(void *block)
{
	free(block);
}

FRAME static void plugin_allocates(void)
{
	seen = malloc(100);
	seen = realloc(seen, 2000);
	// This is glibc's own function, which knows only glibc's blocks.
	if (malloc_usable_size(seen) != 2008)
		abort();
	free(seen);
	seen = calloc(5, 10000);
}

FRAME static void plugin_waits(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	pthread_mutex_lock(&mutex);
	pthread_cond_timedwait(&condition, &mutex, &(struct timespec){ 0 });
	pthread_mutex_unlock(&mutex);
	NO_TAIL_CALL();
}

FRAME static void plugin_writes(void)
{
	FILE *file = fopen("/dev/null", "w");
	if (write(fileno(file), "12345", 5) != 5)
		abort();
	fprintf(file, "%d", 678);
	fclose(file);
	NO_TAIL_CALL();
}

void run(void);
void run(void)
{
	plugin_allocates();
	plugin_waits();
	plugin_writes();
}
#else
FRAME static void hands_over(void (*plugin_free)(void *))
{
	plugin_free(seen = malloc(1000));
	NO_TAIL_CALL();
}

// A second argument says that the plug-in has another allocator than we have.
int main(int argc, char **argv)
{
	void *plugin = dlopen(argv[1], RTLD_LAZY | RTLD_DEEPBIND);
	if (argc == 2)
		hands_over((void (*)(void *))dlsym(plugin, "plugin_free"));
	((void (*)(void))dlsym(plugin, "run"))();
	return 0;
}
#endif
