#include "analyzer/input/open/group.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "analyzer/input/erprof/directory.h"
#include "analyzer/input/open/formats.h"
#include "common/base/file.h"
#include "common/format/group_file.h"
#include "common/safe/affix.h"
#include "common/safe/number.h"
#include "common/safe/recording/manifest.h"

static bool is_group_file(const char *path)
{
	AUTO(file_unmap) struct bytes file = { 0 };
	error_destroy(file_map(AT_FDCWD, path, &file));
	return group_file_recognizes(file);
}

static int is_part(const struct dirent *entry)
{
	return starts_with(entry->d_name, PART_PREFIX);
}

// Each rank of an MPI job writes an experiment of its own, called a part. If
// one cannot be read, the job gets a note and the other parts are still used.
static void append_part(struct experiment *job, const char *name,
			struct experiments *list)
{
	AUTO_FREE char *path = xasprintf("%s/%s", job->path, name);
	struct experiment *part;
	struct error *err = experiment_open(path, &part);
	if (err)
		notes_add(&job->notes, "%s.", error_message(err));
	else
		vector_push(list, part);
	error_destroy(err);
}

// Appends the parts in the order of their ranks. The job itself is not kept, so
// its notes move to the first part.
static struct error *append_parts(struct experiment *job, uint64_t rank_count,
				  struct experiments *list)
{
	struct dirent **entries;
	int count = scandir(job->path, &entries, is_part, versionsort);
	if (count < 0)
		return error_from_errno(errno, "%s", job->path);
	size_t first = list->count;
	bool is_count_known = rank_count;
	for (int i = 0; i < count; i++) {
		// Some launchers do not tell the number of ranks. The highest
		// rank that has a part then shows how many there were at least.
		uint64_t rank;
		if (!is_count_known &&
		    number_parse(entries[i]->d_name + strlen(PART_PREFIX),
				 &rank) &&
		    rank < INT_MAX)
			rank_count = MAX(rank_count, rank + 1);
		append_part(job, entries[i]->d_name, list);
		free(entries[i]);
	}
	free(entries);

	size_t found = list->count - first;
	if (!found)
		return error_new("%s: none of its ranks has a readable part; "
				 "record the job again",
				 job->path);
	if (found < rank_count)
		notes_add(&job->notes,
			  "Only %zu of the %" PRIu64 " ranks have a part; "
			  "totals lack the others.",
			  found, rank_count);
	if (found < rank_count)
		list->items[first]->shortcoming =
			"is from a job that lacks some ranks";
	vector_for_each(note, &job->notes)
		notes_add(&list->items[first]->notes, "%s", *note);
	return NULL;
}

// Appends the experiment at `path`, or its parts if it is an MPI job.
static struct error *append(const char *path, struct experiments *list)
{
	struct experiment *experiment;
	struct error *err = experiment_open(path, &experiment);
	if (err)
		return err;
	// A job has no images of its own, and its manifest gives the number of
	// ranks. That line may be lost to damage, so look for parts as well.
	uint64_t rank_count = 1;
	if ((!experiment_number(experiment, MANIFEST_RANK_COUNT, &rank_count) &&
	     !directory_has_parts(path)) ||
	    experiment->images.count) {
		vector_push(list, experiment);
		return NULL;
	}
	err = append_parts(experiment, rank_count, list);
	experiment_destroy(experiment);
	return err;
}

struct error *experiments_open(const char *path, struct experiments *list)
{
	if (!is_group_file(path))
		return append(path, list);

	AUTO(group_members_deinit) struct group_members members = { 0 };
	struct error *err = group_file_read(path, &members);
	if (err)
		return err;
	vector_for_each(member, &members) {
		err = append(*member, list);
		if (err)
			return error_wrap(err, "%s", path);
	}
	if (!members.count)
		return error_new("%s: the group lists no experiment; add one "
				 "with 'collect -g'",
				 path);
	return NULL;
}
