#include "collector/engine/preload/preload.h"

#include <errno.h>
#include <libiberty/hashtab.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/engine/preload/receiver.h"
#include "collector/launch/installation.h"
#include "common/safe/recording/layout.h"

#define PRELOAD_SEPARATORS " :"

struct preload {
	struct engine engine;
	char *libraries; // The value for LD_PRELOAD.
	struct receiver *receiver; // Or NULL.
};

// LD_PRELOAD has no quoting, so a library whose path has a space, a colon or a
// dollar sign is named by a symbolic link in /tmp. The link is never removed,
// because descendants that outlive us still need it. Its directory must be
// writable by this user alone, or another user could substitute a library.
static struct error *link_to(const char *library, char **ret)
{
	AUTO_FREE char *directory = xasprintf("/tmp/erprof-%u-%08x", geteuid(),
					      htab_hash_string(library));
	AUTO_FREE char *link = concat(directory, "/", lbasename(library), NULL);
	if (mkdir(directory, 0755) == 0)
		chmod(directory, 0755);
	struct stat st;
	bool ours = lstat(directory, &st) == 0 && S_ISDIR(st.st_mode) &&
		    st.st_uid == geteuid() && !(st.st_mode & 022);
	bool made = ours && (symlink(library, link) == 0 || errno == EEXIST);
	AUTO_FREE char *target = made ? realpath(link, NULL) : NULL;
	if (!target || strcmp(target, library) != 0)
		return error_new("LD_PRELOAD cannot hold the path \"%s\", and "
				 "%s cannot be made a link to it; install "
				 "erprof under a path without spaces or colons",
				 library, link);
	*ret = TAKE(link);
	return NULL;
}

// Looks in the build tree, then in an installation that may have been moved,
// and last where it was configured to be installed.
static struct error *find_library(const char *name, char **ret)
{
	static const char *const places[] = { ".libs/",
					      (PKGLIBDIR_FROM_BINDIR "/"),
					      (PKGLIBDIR "/"), NULL };
	AUTO_FREE char *library = installation_find(places, name);
	if (!library)
		return error_new("cannot find %s in " PKGLIBDIR_FROM_BINDIR
				 " from collect's directory, or in " PKGLIBDIR
				 "; install erprof again",
				 name);
	if (strpbrk(library, PRELOAD_SEPARATORS "$"))
		return link_to(library, ret);
	*ret = TAKE(library);
	return NULL;
}

struct error *preload_find_libraries(const struct descriptor *descriptor,
				     char **ret)
{
	const struct {
		const char *name;
		bool is_needed;
	} libraries[] = {
		{ COLLECTOR_PREFIX "collector.so", true },
		{ COLLECTOR_PREFIX "heap.so", descriptor->trace_heap },
		{ COLLECTOR_PREFIX "io.so", descriptor->trace_io },
		// A plug-in that is loaded with RTLD_DEEPBIND reaches only the
		// last wrapper of syscall(), and locks need that most.
		{ COLLECTOR_PREFIX "sync.so", descriptor->trace_locks },
	};
	AUTO_FREE char *list = xstrdup("");
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
		if (!libraries[i].is_needed)
			continue;
		AUTO_FREE char *path = NULL;
		struct error *err = find_library(libraries[i].name, &path);
		if (err)
			return err;
		list = reconcat(list, list, i ? ":" : "", path, NULL);
	}
	*ret = TAKE(list);
	return NULL;
}

// Returns "LD_PRELOAD=...". Our libraries come first, so that they see calls
// that the user's libraries also wrap. Any of ours that are there already, from
// an outer `collect`, are dropped.
static char *preload_variable(const char *libraries)
{
	char *variable = concat("LD_PRELOAD=", libraries, NULL);
	const char *existing = getenv("LD_PRELOAD");
	AUTO_FREE char *copy = xstrdup(existing ? existing : "");
	for (char *rest = copy, *item;
	     (item = strsep(&rest, PRELOAD_SEPARATORS));)
		if (*item && strncmp(lbasename(item), COLLECTOR_PREFIX,
				     strlen(COLLECTOR_PREFIX)) != 0)
			variable =
				reconcat(variable, variable, ":", item, NULL);
	return variable;
}

void preload_add_variables(const char *libraries,
			   const struct engine_settings *settings,
			   const char *experiment_path,
			   struct variable_list *variables)
{
	vector_push(variables, preload_variable(libraries));
	vector_push(variables, concat(ENV_DESCRIPTOR "=",
				      settings->descriptor_text, NULL));
	vector_push(variables,
		    concat(ENV_EXPERIMENT "=", experiment_path, NULL));
	if (settings->follow_pattern)
		vector_push(variables, concat(ENV_FOLLOW_PATTERN "=",
					      settings->follow_pattern, NULL));
}

static struct error *preload_open(struct engine *engine)
{
	struct preload *preload = (struct preload *)engine;
	return preload_find_libraries(&engine->context->settings->descriptor,
				      &preload->libraries);
}

// The run can go on without a receiver, as it must on a file system that has no
// sockets.
static void start_receiver(struct preload *preload)
{
	const struct engine_context *context = preload->engine.context;
	if (!context->keeper.keep)
		return;
	struct error *err = receiver_create(
		context->experiment_path, context->keeper, &preload->receiver);
	if (err)
		context->note("binaries that are deleted during the run will "
			      "not be archived: %s",
			      error_message(err));
	else
		preload->engine.poll_fd = receiver_poll_fd(preload->receiver);
	error_destroy(err);
}

static struct error *preload_start(struct engine *engine)
{
	struct preload *preload = (struct preload *)engine;
	struct engine_context *context = engine->context;
	start_receiver(preload);
	preload_add_variables(preload->libraries, context->settings,
			      context->experiment_path, &context->variables);
	// By default AddressSanitizer refuses to start if another library is
	// loaded before its own.
	const char *existing = getenv("ASAN_OPTIONS");
	vector_push(&context->variables,
		    concat("ASAN_OPTIONS=verify_asan_link_order=0",
			   existing ? ":" : NULL, existing, NULL));
	return NULL;
}

static void take_binaries(struct engine *engine)
{
	struct preload *preload = (struct preload *)engine;
	if (preload->receiver)
		receiver_work(preload->receiver);
}

static uint64_t preload_work(struct engine *engine)
{
	take_binaries(engine);
	return TIME_NEVER;
}

static void preload_destroy(struct engine *engine)
{
	receiver_destroy(((struct preload *)engine)->receiver);
	free(((struct preload *)engine)->libraries);
}

const struct engine_type preload_engine = {
	.name = "preload",
	.size = sizeof(struct preload),
	.open = preload_open,
	.start = preload_start,
	.work = preload_work,
	.finish = take_binaries,
	.destroy = preload_destroy,
};
