#include "analyzer/object/debuginfod.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

// libdebuginfod is loaded only when it is needed. It brings in libcurl and a
// TLS library, and loading those would double the time of a small report.
static struct {
	void *client;
	int (*find_executable)(void *, const uint8_t *, int, char **);
	int (*find_debuginfo)(void *, const uint8_t *, int, char **);
	int (*find_source)(void *, const uint8_t *, int, const char *, char **);
} library;

static void load_library(void)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (!handle)
		return;
	void *(*begin)(void) = dlsym(handle, "debuginfod_begin");
	library.find_executable = dlsym(handle, "debuginfod_find_executable");
	library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
	library.find_source = dlsym(handle, "debuginfod_find_source");
	if (begin && library.find_executable && library.find_debuginfo &&
	    library.find_source)
		library.client = begin();
}

char *debuginfod_fetch(enum debuginfod_kind kind, struct bytes build_id,
		       const char *source_path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (!urls || !*urls || !build_id.size)
		return NULL;
	pthread_once(&once, load_library);
	if (!library.client)
		return NULL;

	char *path = NULL;
	int size = (int)build_id.size, fd;
	pthread_mutex_lock(&lock);
	if (kind == DEBUGINFOD_SOURCE)
		fd = library.find_source(library.client, build_id.data, size,
					 source_path, &path);
	else
		fd = (kind == DEBUGINFOD_EXECUTABLE ? library.find_executable
						    : library.find_debuginfo)(
			library.client, build_id.data, size, &path);
	pthread_mutex_unlock(&lock);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
