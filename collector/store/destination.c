#include "collector/store/destination.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/store/mpi_part.h"
#include "collector/store/notes.h"
#include "collector/store/replacement.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/proc/process.h"
#include "common/safe/perf/cpu_id.h"
#include "common/safe/recording/layout.h"
#include "common/safe/recording/manifest.h"
#include "common/safe/safe_io.h"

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

// Numbers the name above every experiment of the same stem, even if there are
// gaps, so that the newest always has the highest number. With `is_taken`, the
// name's own number is not used either.
static char *next_numbered_name(const char *name, bool is_taken)
{
	const char *base = lbasename(name), *digits = number_in(name);
	unsigned long long next = strtoull(digits, NULL, 10) + is_taken;
	AUTO_FREE char *parent = parent_of(name);
	DIR *listing = opendir(parent);
	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		const char *other = number_in(entry->d_name);
		if (other && other - entry->d_name == digits - base &&
		    strncmp(entry->d_name, base, digits - base) == 0)
			next = MAX(next, strtoull(other, NULL, 10) + 1);
	}
	if (listing)
		closedir(listing);
	return xasprintf("%.*s%llu.er", (int)(digits - name), name, next);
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
			xasprintf("%.*s%llu.er", (int)(digits - name), name,
				  strtoull(digits, NULL, 10) + 1));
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
	while (!err && mkdir(destination->path, 0700) < 0)
		err = errno == EEXIST
			      ? choose_next_name(destination)
			      : error_from_errno(errno, "cannot create %s",
						 destination->name);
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
	ret->fd = open(ret->whole_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	flock(ret->fd, LOCK_SH);
	AUTO_FREE char *wanted = first_name(request);
	if (request->experiment_name && strcmp(wanted, ret->name) != 0)
		inform("%s exists, so the experiment is %s", wanted, ret->name);

	int result = create_manifest(request, descriptor, ret->path);
	if (result < 0) {
		destination_remove(ret);
		return error_from_errno(-result, "cannot write in %s",
					ret->name);
	}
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

// Returns the path to list in a group. It is relative if the experiment is
// below the group's directory, so that the two can be moved together. A line
// that starts with '#' would be a comment, so such a name stays absolute.
static const char *member_name(const char *group, const char *path)
{
	AUTO_FREE char *parent = parent_of(group);
	AUTO_FREE char *absolute = lrealpath(parent);
	size_t length = strlen(absolute);
	bool inside = strncmp(path, absolute, length) == 0 &&
		      path[length] == '/' && path[length + 1] != '#';
	return inside ? path + length + 1 : path;
}

struct error *destination_join_group(const struct destination *destination,
				     const struct destination_request *request)
{
	struct mpi_rank rank;
	if (!request->group_name || (mpi_rank_read(&rank) && rank.rank))
		return NULL;
	AUTO_FREE char *group =
		in_parent_directory(request, request->group_name);
	AUTO(close_fd)
	int fd = open(group, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd < 0)
		return error_from_errno(errno, "cannot write %s", group);
	flock(fd, LOCK_EX);

	AUTO_FREE char *text = NULL;
	size_t size;
	struct error *err = file_read(AT_FDCWD, group, 1 << 30, &text, &size);
	if (err)
		return err;
	if (size && !starts_with(text, GROUP_HEADING))
		return error_new("%s is not a group of experiments; choose "
				 "another name",
				 group);
	AUTO_FREE char *line = concat(
		"\n", member_name(group, destination->whole_path), "\n", NULL);
	if (strstr(text, line))
		return NULL;
	bool has_line_end = !size || text[size - 1] == '\n';
	if (dprintf(fd, "%s%s", size ? "" : GROUP_HEADING "\n",
		    line + has_line_end) < 0)
		return error_from_errno(errno, "cannot write %s", group);
	return NULL;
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
	if (destination->fd >= 0)
		remove_tree(destination->path);
}

void destination_deinit(struct destination *destination)
{
	free(destination->name);
	free(destination->path);
	free(destination->whole_path);
	close_fd(&destination->fd);
	*destination = (struct destination){ .fd = -1 };
}
