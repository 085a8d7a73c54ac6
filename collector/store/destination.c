#include "collector/store/destination.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/store/group.h"
#include "collector/store/mpi_part.h"
#include "collector/store/notes.h"
#include "collector/store/replacement.h"
#include "common/base/file.h"
#include "common/proc/process.h"
#include "common/safe/affix.h"
#include "common/safe/number.h"
#include "common/safe/perf/cpu_id.h"
#include "common/safe/recording/layout.h"
#include "common/safe/recording/manifest.h"
#include "common/safe/safe_io.h"

enum {
	PROBATION_MS = 1000,
	// What shells, env and the dynamic linker exit with when they cannot
	// run a program, and when they cannot find it.
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

struct probation {
	pthread_t thread;
	int end_fd; // An eventfd that tells the thread that the program ended.
	bool has_passed; // The time ran out, and the thread has committed.
};

// For a failure that must not change how `collect` ends. Consumes `err`.
static void report(struct error *err)
{
	if (err)
		error_report("collect", err);
}

static char *in_parent_directory(const struct destination_request *request,
				 const char *name)
{
	if (!request->parent_directory || name[0] == '/')
		return xstrdup(name);
	return concat(request->parent_directory, "/", name, NULL);
}

// Returns the name to try first: that of -o or -O, or else "test.1.er", with
// the group's stem in place of "test" under -g.
static char *first_name(const struct destination_request *request)
{
	if (request->experiment_name) {
		char *name =
			in_parent_directory(request, request->experiment_name);
		for (char *end = strchr(name, '\0'); *--end == '/';)
			*end = '\0';
		return name;
	}
	const char *group = request->group_name;
	AUTO_FREE char *name =
		group ? xasprintf("%.*s.1.er",
				  (int)(strrchr(group, '.') - group), group)
		      : xstrdup("test.1.er");
	return in_parent_directory(request, name);
}

static char *parent_of(const char *name)
{
	size_t length = lbasename(name) - name;
	return length ? xstrndup(name, length) : xstrdup("./");
}

// Returns where N starts in "STEM.N.er", or NULL for any other name.
static const char *number_in(const char *name)
{
	const char *end = strrchr(name, '.');
	if (!end || strcmp(end, ".er") != 0)
		return NULL;
	const char *start = end;
	while (start > name && isdigit((unsigned char)start[-1]))
		start--;
	bool numbered = start > name && start[-1] == '.' && start < end &&
			end - start < 18;
	return numbered ? start : NULL;
}

// `digits` is from number_in(), which has checked that the number fits.
static uint64_t value_of(const char *digits)
{
	uint64_t value = 0;
	number_take(&digits, 10, &value);
	return value;
}

// Numbers the name above every experiment of the same stem, even if there are
// gaps, so that the newest always has the highest number. With `is_taken`, the
// name's own number is not used either.
static char *next_numbered_name(const char *name, bool is_taken)
{
	const char *base = lbasename(name), *digits = number_in(name);
	uint64_t next = value_of(digits) + is_taken;
	AUTO_FREE char *parent = parent_of(name);
	DIR *listing = opendir(parent);
	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		const char *other = number_in(entry->d_name);
		if (other && other - entry->d_name == digits - base &&
		    strncmp(entry->d_name, base, digits - base) == 0)
			next = MAX(next, value_of(other) + 1);
	}
	if (listing)
		closedir(listing);
	return xasprintf("%.*s%" PRIu64 ".er", (int)(digits - name), name,
			 next);
}

static struct error *set_name(struct destination *destination, char *name)
{
	free(destination->name);
	destination->name = name;
	AUTO_FREE char *parent = parent_of(name);
	AUTO_FREE char *absolute = realpath(parent, NULL);
	if (!absolute)
		return error_from_errno(errno, "cannot create %s", name);
	free(destination->path);
	destination->path =
		concat(absolute, absolute[1] ? "/" : "", lbasename(name), NULL);
	free(destination->whole_path);
	destination->whole_path = xstrdup(destination->path);
	return NULL;
}

// Moves on from a name that is taken. The ranks of an MPI job just add one to
// the number. If they searched the directory, a late rank would see the
// experiment that an early one had made, and skip past it.
static struct error *choose_next_name(struct destination *destination)
{
	const char *name = destination->name, *digits = number_in(name);
	if (!digits)
		return error_new("%s exists; replace it with -O, or choose "
				 "another name",
				 name);
	if (!destination->is_part)
		return set_name(destination, next_numbered_name(name, true));
	return set_name(destination,
			xasprintf("%.*s%" PRIu64 ".er", (int)(digits - name),
				  name, value_of(digits) + 1));
}

struct error *destination_choose(const struct destination_request *request,
				 struct destination *ret)
{
	*ret = (struct destination){ .fd = -1 };
	AUTO_FREE char *name = first_name(request);
	if (!request->experiment_name)
		return set_name(ret, next_numbered_name(name, false));
	struct error *err = set_name(ret, TAKE(name));
	if (!err && !request->replace && access(ret->name, F_OK) == 0)
		err = choose_next_name(ret);
	return err;
}

// mkdir() is atomic, so of several `collect`s that choose one name, one gets it
// and the others move on.
static struct error *make_directory(const struct destination_request *request,
				    struct destination *destination)
{
	struct error *err = destination_choose(request, destination);
	if (!err && request->replace)
		err = replacement_clear(destination->name);
	bool is_cleared = !err && request->replace;
	while (!err && mkdir(destination->path, 0700) < 0)
		err = errno == EEXIST
			      ? choose_next_name(destination)
			      : error_from_errno(errno, "cannot create %s",
						 destination->name);
	if (err && is_cleared)
		report(replacement_restore(destination->path));
	return err;
}

// Makes this rank's directory inside the experiment of its MPI job.
static struct error *make_part(const struct destination_request *request,
			       const struct mpi_part *part,
			       struct destination *destination)
{
	*destination = (struct destination){ .fd = -1, .is_part = true };
	struct error *err = set_name(destination, first_name(request));
	char *path = NULL;
	while (!err && !path) {
		err = mpi_part_create(part, destination->whole_path, &path);
		if (!err && !path)
			err = choose_next_name(destination);
	}
	if (!err) {
		free(destination->path);
		destination->path = path;
	}
	return err;
}

static void describe_cpu(const char *path)
{
	struct cpu_id cpu;
	cpu_id_read("", &cpu);
	manifest_append(path, MANIFEST_CPU_ID, cpu.kinds[0].id);

	static const char label[] = "model name\t: ";
	char text[1024];
	char *line = read_short_file(text, sizeof(text), "/proc/cpuinfo")
			     ? strstr(text, label)
			     : NULL;
	if (line) {
		*strchrnul(line, '\n') = '\0';
		manifest_append(path, MANIFEST_CPU_NAME, line + strlen(label));
	}
	manifest_append_number(path, MANIFEST_CPU_COUNT,
			       sysconf(_SC_NPROCESSORS_ONLN));
}

static int create_manifest(const struct destination_request *request,
			   const char *descriptor, const char *directory)
{
	if (!request->attach_pid)
		return manifest_create(directory, descriptor, request->command);
	size_t size = 0;
	AUTO_FREE char *line =
		process_read(request->attach_pid, "cmdline", &size);
	VECTOR(char *) words = { 0 };
	for (size_t at = 0; at < size; at += strlen(line + at) + 1)
		vector_push(&words, line + at);
	vector_push(&words, NULL);
	int result = manifest_create(directory, descriptor, words.items);
	vector_deinit(&words);
	return result;
}

// Every rank of an MPI job checks the group, so that all of them refuse or none
// does. Only the first one joins it.
static struct error *choose_group(const struct destination_request *request,
				  uint64_t rank,
				  struct destination *destination)
{
	if (!request->group_name)
		return NULL;
	AUTO_FREE char *group =
		in_parent_directory(request, request->group_name);
	struct error *err = group_check(group, destination->whole_path);
	if (!err && rank == 0)
		destination->group = TAKE(group);
	return err;
}

struct error *destination_create(const struct destination_request *request,
				 const char *descriptor,
				 struct destination *ret)
{
	struct mpi_part part = { .descriptor = descriptor,
				 .command = request->command,
				 .replace = request->replace };
	struct error *err = mpi_rank_read(&part.rank)
				    ? make_part(request, &part, ret)
				    : make_directory(request, ret);
	if (err)
		return err;
	ret->replaces = request->replace;
	ret->fd = open(ret->whole_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	flock(ret->fd, LOCK_SH);
	err = choose_group(request, ret->is_part ? part.rank.rank : 0, ret);
	if (err)
		return err;
	AUTO_FREE char *wanted = first_name(request);
	if (request->experiment_name && strcmp(wanted, ret->name) != 0)
		inform("%s exists, so the experiment is %s", wanted, ret->name);

	int result = create_manifest(request, descriptor, ret->path);
	if (result < 0)
		return error_from_errno(-result, "cannot write in %s",
					ret->name);
	if (ret->is_part)
		manifest_append_number(ret->path, MANIFEST_RANK,
				       part.rank.rank);
	describe_cpu(ret->path);
	for (size_t i = 0; i < request->comment_count; i++)
		manifest_append(ret->path, MANIFEST_COMMENT,
				request->comments[i]);
	// With the definitions stored, a report needs no table to show the
	// studies.
	vector_for_each(study, request->studies) {
		AUTO_FREE char *definition = study_definition(study);
		manifest_append(ret->path, MANIFEST_STUDY, definition);
	}
	notes_keep_in(ret->path);
	return NULL;
}

static bool is_replacing(const struct destination *destination)
{
	return destination->replaces &&
	       (replacement_is_pending(destination->whole_path) ||
		replacement_is_pending(destination->path));
}

static void commit_now(const struct destination *destination)
{
	if (destination->group)
		report(group_add(destination->group, destination->whole_path));
	if (destination->replaces)
		report(replacement_discard(destination->whole_path));
	if (destination->replaces && destination->is_part)
		report(replacement_discard(destination->path));
}

// This has a thread of its own because removing a large experiment takes long
// enough for the ring engine to lose samples.
static void *commit_later(void *argument)
{
	struct destination *destination = argument;
	struct probation *probation = destination->probation;
	struct pollfd end = { .fd = probation->end_fd, .events = POLLIN };
	probation->has_passed = poll(&end, 1, PROBATION_MS) == 0;
	if (probation->has_passed)
		commit_now(destination);
	return NULL;
}

void destination_commit(struct destination *destination)
{
	if (is_replacing(destination)) {
		struct probation *probation = XCNEW(struct probation);
		destination->probation = probation;
		probation->end_fd = eventfd(0, EFD_CLOEXEC);
		if (probation->end_fd >= 0 &&
		    pthread_create(&probation->thread, NULL, commit_later,
				   destination) == 0)
			return;
		close_fd(&probation->end_fd);
		free(TAKE(destination->probation));
	}
	commit_now(destination);
}

// Stops the thread. Returns true if it left the commit to us.
static bool end_probation(struct destination *destination)
{
	struct probation *probation = destination->probation;
	if (!probation)
		return false;
	eventfd_write(probation->end_fd, 1);
	pthread_join(probation->thread, NULL);
	close(probation->end_fd);
	bool is_undecided = !probation->has_passed;
	free(TAKE(destination->probation));
	return is_undecided;
}

// Whether a process that outlives the program is still recording, which it
// shows by a lock on its file. Its children would write into a restored
// experiment.
static bool has_live_recording(const char *path)
{
	DIR *listing = opendir(path);
	bool is_live = false;
	for (struct dirent *entry;
	     listing && !is_live && (entry = readdir(listing));) {
		if (!ends_with(entry->d_name, RECORDING_SUFFIX))
			continue;
		AUTO(close_fd)
		int fd = openat(dirfd(listing), entry->d_name,
				O_RDWR | O_NOFOLLOW | O_CLOEXEC);
		is_live = flock(fd, LOCK_EX | LOCK_NB) < 0 &&
			  errno == EWOULDBLOCK;
	}
	if (listing)
		closedir(listing);
	return is_live;
}

bool destination_confirm(struct destination *destination, int wait_status)
{
	if (!end_probation(destination))
		return true;
	int status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
	if ((status != STATUS_CANNOT_RUN && status != STATUS_NOT_FOUND) ||
	    !is_replacing(destination) ||
	    has_live_recording(destination->path)) {
		commit_now(destination);
		return true;
	}
	destination_remove(destination);
	inform("the program ended at once with status %d, as one does that "
	       "cannot start, so the old %s is kept",
	       status, destination->name);
	return false;
}

bool destination_is_gone(const struct destination *destination)
{
	AUTO_FREE char *manifest =
		concat(destination->path, "/" MANIFEST_NAME, NULL);
	bool is_in_place = destination->fd < 0 ||
			   file_is_at(destination->fd, destination->whole_path);
	if (is_in_place && (access(manifest, F_OK) == 0 || errno != ENOENT))
		return false;
	if (!is_in_place &&
	    faccessat(destination->fd, MANIFEST_NAME, F_OK, 0) == 0)
		inform("%s was moved during the run, so it is not finished, "
		       "and "
		       "lacks processes that started later",
		       destination->name);
	else
		inform("%s was removed during the run, so what was recorded is "
		       "lost",
		       destination->name);
	return true;
}

void destination_record_end(const struct destination *destination,
			    int wait_status, const struct rusage *usage)
{
	const char *path = destination->path;
	manifest_append_number(path, MANIFEST_END_NS,
			       raw_clock_ns(CLOCK_MONOTONIC));
	if (!usage)
		return;
	manifest_append_number(path, MANIFEST_WAIT_STATUS, wait_status);
	manifest_append_number(path, MANIFEST_USER_NS,
			       timeval_to_ns(usage->ru_utime));
	manifest_append_number(path, MANIFEST_SYSTEM_NS,
			       timeval_to_ns(usage->ru_stime));
}

void destination_remove(const struct destination *destination)
{
	if (destination->fd < 0)
		return;
	remove_tree(destination->path);
	if (destination->replaces)
		report(replacement_restore(destination->path));
	if (destination->is_part)
		report(mpi_part_abandon(destination->fd,
					destination->whole_path));
}

void destination_deinit(struct destination *destination)
{
	if (end_probation(destination))
		commit_now(destination);
	free(destination->group);
	free(destination->name);
	free(destination->path);
	free(destination->whole_path);
	close_fd(&destination->fd);
	*destination = (struct destination){ .fd = -1 };
}
