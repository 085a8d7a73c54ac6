#include "analyzer/object/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/progress_line.h"
#include "common/safe/safe_io.h"

// A request that is answered sooner than this is not worth a message.
#define PATIENCE_NS NS_PER_S

typedef int progress_fn(void *client, long done, long total);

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
	uint64_t start_ns;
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

// libdebuginfod calls this at least once a second while it waits.
static int note_progress(UNUSED void *client, UNUSED long done,
			 UNUSED long total)
{
	if (!requests.has_told_of_wait &&
	    raw_clock_ns(CLOCK_MONOTONIC) - requests.start_ns >= PATIENCE_NS) {
		requests.has_told_of_wait = true;
		tell("waiting for debuginfod at",
		     "; unset DEBUGINFOD_URLS to do without it");
	}
	return 0;
}

static void load_library(void)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (!handle)
		return;
	void *(*begin)(void) = dlsym(handle, "debuginfod_begin");
	void (*set_progress)(void *, progress_fn *) =
		dlsym(handle, "debuginfod_set_progressfn");
	library.find_executable = dlsym(handle, "debuginfod_find_executable");
	library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
	library.find_source = dlsym(handle, "debuginfod_find_source");
	if (!begin || !set_progress || !library.find_executable ||
	    !library.find_debuginfo || !library.find_source)
		return;
	library.client = begin();
	// With this variable, the library reports its progress itself.
	if (library.client && !getenv("DEBUGINFOD_PROGRESS"))
		set_progress(library.client, note_progress);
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
	requests.start_ns = raw_clock_ns(CLOCK_MONOTONIC);
	if (kind == DEBUGINFOD_SOURCE)
		return library.find_source(library.client, build_id.data, size,
					   source_path, path_ret);
	return (kind == DEBUGINFOD_EXECUTABLE ? library.find_executable
					      : library.find_debuginfo)(
		library.client, build_id.data, size, path_ret);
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
		fd = request(kind, build_id, source_path, &path);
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
