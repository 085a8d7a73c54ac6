#include "analyzer/cli/input_guard.h"

#include <assert.h>
#include <fts.h>
#include <libgen.h>
#include <sys/stat.h>

#include "common/base/file.h"

// The file that would be written, if it exists, and every folder above it.
DEFINE_VECTOR(lineage, struct stat);

static void lineage_deinit(struct lineage *lineage)
{
	vector_deinit(lineage);
}

static struct lineage lineage_of(const char *path)
{
	struct lineage lineage = { 0 };
	struct stat st;
	if (stat(path, &st) == 0) {
		// Writing to a terminal or a pipe destroys nothing, even if an
		// input was read from it.
		if (!S_ISREG(st.st_mode))
			return lineage;
		vector_push(&lineage, st);
	}
	AUTO_FREE char *target = file_follow_links(path);
	AUTO_FREE char *folder = lrealpath(dirname(target));
	for (char *end = strchr(folder, '\0'); end;
	     end = strrchr(folder, '/')) {
		*end = '\0';
		if (stat(folder, &st) == 0)
			vector_push(&lineage, st);
	}
	return lineage;
}

static bool lineage_has(const struct lineage *lineage, const char *path)
{
	struct stat st;
	if (stat(path, &st) < 0)
		return false;
	vector_for_each(each, lineage)
		if (each->st_dev == st.st_dev && each->st_ino == st.st_ino)
			return true;
	return false;
}

// Everything under `input` is looked at, because a file of an experiment can
// have a second name outside it, through a hard or a symbolic link.
static bool overlaps(const struct lineage *lineage, const char *input)
{
	char *roots[] = { (char *)input, NULL };
	FTS *tree = fts_open(
		roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT,
		NULL);
	if (!tree)
		xmalloc_failed(sizeof(*tree));
	bool found = false;
	for (FTSENT *entry; !found && (entry = fts_read(tree));)
		found = lineage_has(lineage, entry->fts_path);
	fts_close(tree);
	return found;
}

// Returns the input that holds any of `lineage`, or NULL.
static const char *find_input(const struct session *session,
			      const struct lineage *lineage)
{
	vector_for_each(input, &session->inputs)
		if (overlaps(lineage, *input))
			return *input;
	AUTO_FREE char *last_job = NULL;
	vector_for_each(run, &session->analysis.profile->runs) {
		const struct experiment *experiment = run->experiment;
		if (overlaps(lineage, experiment->path))
			return experiment->path;
		// One rank of an MPI job also needs the job's folder, which
		// holds the archive that all the ranks share.
		if (!experiment->binaries_path)
			continue;
		AUTO_FREE char *archive = xstrdup(experiment->binaries_path);
		const char *job = dirname(archive);
		if (last_job && strcmp(job, last_job) == 0)
			continue;
		if (overlaps(lineage, job))
			return experiment->path;
		last_job = reconcat(last_job, job, NULL);
	}
	return NULL;
}

struct error *refuse_input_as_output(const struct session *session,
				     const char *path)
{
	assert(session->analysis.profile);
	AUTO(lineage_deinit) struct lineage lineage = lineage_of(path);
	const char *input =
		lineage.count ? find_input(session, &lineage) : NULL;
	return input ? error_new("%s is an input or a part of one (%s); choose "
				 "another name, outside the experiment",
				 path, input)
		     : NULL;
}
