#include "analyzer/object/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/progress_line.h"
#include "common/safe/macros.h"

// A request that is answered sooner than this is not worth a message.
enum {
	PATIENCE_S = 1
};

// libdebuginfod is loaded only when it is needed. It brings in libcurl and a
// TLS library, and loading those would double the time of a small report.
static struct {
	void *client;
	int (*find_executable)(void *, const uint8_t *, int, char **);
	int (*find_debuginfo)(void *, const uint8_t *, int, char **);
	int (*find_source)(void *, const uint8_t *, int, const char *, char **);
} library;

// The lock allows one request at a time, and guards the rest.
static struct {
	pthread_mutex_t lock;
	sem_t answered;
	bool has_told_of_wait, has_timed_out;
} requests = { .lock = PTHREAD_MUTEX_INITIALIZER };

static const char *server_urls(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	return urls && *urls ? urls : NULL;
}

// Messages end up in logs, so each URL loses its "user:password@".
static char *name_servers(void)
{
	char *names = xstrdup(server_urls());
	for (char *host = names; (host = strstr(host, "://"));) {
		host += strlen("://");
		const char *at = memrchr(host, '@', strcspn(host, "/ "));
		if (at)
			memmove(host, at + 1, strlen(at + 1) + 1);
	}
	return names;
}

static void tell(const char *before, const char *after)
{
	AUTO_FREE char *servers = name_servers();
	progress_line_hide();
	dprintf(STDERR_FILENO, "analyze: %s %s%s\n", before, servers, after);
}

// This runs on a thread of its own, because newer versions of libdebuginfod
// report no progress until a server has answered.
static void *tell_of_long_wait(UNUSED void *unused)
{
	struct timespec deadline;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += PATIENCE_S;
	if (TEMP_FAILURE_RETRY(sem_timedwait(&requests.answered, &deadline))) {
		requests.has_told_of_wait = true;
		tell("waiting for debuginfod at",
		     "; unset DEBUGINFOD_URLS to do without it");
	}
	return NULL;
}

static void load_library(void)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (!handle)
		return;
	void *(*begin)(void) = dlsym(handle, "debuginfod_begin");
	library.find_executable = dlsym(handle, "debuginfod_find_executable");
	library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
	library.find_source = dlsym(handle, "debuginfod_find_source");
	if (!begin || !library.find_executable || !library.find_debuginfo ||
	    !library.find_source)
		return;
	library.client = begin();
}

static bool has_client(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_library);
	return library.client;
}

// Returns a descriptor of the file, or a negative errno.
static int request(enum debuginfod_kind kind, struct bytes build_id,
		   const char *source_path, char **path_ret)
{
	int size = (int)build_id.size;
	if (kind == DEBUGINFOD_SOURCE)
		return library.find_source(library.client, build_id.data, size,
					   source_path, path_ret);
	return (kind == DEBUGINFOD_EXECUTABLE ? library.find_executable
					      : library.find_debuginfo)(
		library.client, build_id.data, size, path_ret);
}

static int request_and_tell(enum debuginfod_kind kind, struct bytes build_id,
			    const char *source_path, char **path_ret)
{
	sem_init(&requests.answered, 0, 0);
	pthread_t teller;
	// With this variable, the library reports its progress itself.
	bool has_teller =
		!requests.has_told_of_wait && !getenv("DEBUGINFOD_PROGRESS") &&
		pthread_create(&teller, NULL, tell_of_long_wait, NULL) == 0;
	int fd = request(kind, build_id, source_path, path_ret);
	sem_post(&requests.answered);
	if (has_teller)
		pthread_join(teller, NULL);
	sem_destroy(&requests.answered);
	return fd;
}

char *debuginfod_fetch(enum debuginfod_kind kind, struct bytes build_id,
		       const char *source_path)
{
	if (!server_urls() || !build_id.size || !has_client())
		return NULL;
	char *path = NULL;
	int fd = -1;
	pthread_mutex_lock(&requests.lock);
	// A silent server would cost minutes for each file.
	if (!requests.has_timed_out)
		fd = request_and_tell(kind, build_id, source_path, &path);
	if (fd == -ETIME) {
		requests.has_timed_out = true;
		tell("debuginfod at", " timed out, and is not asked again");
	}
	pthread_mutex_unlock(&requests.lock);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}

const char *debuginfod_advice(void)
{
	if (!server_urls())
		return "Or set DEBUGINFOD_URLS to a server that has its "
		       "symbols.";
	return has_client() ? "The servers in DEBUGINFOD_URLS did not supply "
			      "its symbols."
			    : "DEBUGINFOD_URLS has no effect, since "
			      "libdebuginfod is not installed.";
}
