#include "analyzer/cli/input_guard.h"

#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <sys/stat.h>

#include "analyzer/input/open/formats.h"
#include "common/base/file.h"
#include "common/format/checksums.h"
#include "common/format/counts.h"
#include "common/safe/affix.h"
#include "common/safe/recording/layout.h"
#include "common/safe/recording/manifest.h"

// Whether an entry of an experiment's folder with this name belongs to the
// experiment. The user may keep other files there, such as reports.
static bool is_reserved_name(const char *name)
{
	static const char *const names[] = {
		MANIFEST_NAME, ARCHIVE_NAME, CHECKSUMS_NAME, COUNTS_NAME,
		CLAIMED_NAME,  TOGGLES_NAME, SECCOMP_NAME,
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return ends_with(name, RECORDING_SUFFIX) ||
	       starts_with(name, PART_PREFIX);
}

static bool is_experiment(const char *folder)
{
	static const char start[] = MANIFEST_VERSION ": ";
	AUTO_FREE char *path = concat(folder, "/" MANIFEST_NAME, NULL);
	AUTO(file_unmap) struct bytes manifest = { 0 };
	error_destroy(file_map(AT_FDCWD, path, &manifest));
	return manifest.size >= strlen(start) &&
	       memcmp(manifest.data, start, strlen(start)) == 0;
}

// Returns the experiment that `path` is a part of, or would become one of, as a
// new string. Returns NULL if there is none.
static char *experiment_around(const char *path)
{
	AUTO_FREE char *target = file_follow_links(path);
	AUTO_FREE char *copy = xstrdup(target);
	AUTO_FREE char *folder = lrealpath(dirname(copy));
	for (const char *name = lbasename(target);;) {
		if (is_reserved_name(name) && is_experiment(folder))
			return TAKE(folder);
		char *slash = strrchr(folder, '/');
		if (!slash)
			return NULL;
		*slash = '\0';
		name = slash + 1;
	}
}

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

// Every part of `input` is looked at, because a file of an experiment can have
// a second name outside it, through a hard or a symbolic link.
static bool overlaps(const struct lineage *lineage, const char *input)
{
	char *roots[] = { (char *)input, NULL };
	FTS *tree = fts_open(
		roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT,
		NULL);
	if (!tree)
		xmalloc_failed(sizeof(*tree));
	bool found = false;
	for (FTSENT *entry; !found && (entry = fts_read(tree));) {
		bool is_folder =
			entry->fts_info == FTS_D || entry->fts_info == FTS_DP;
		if (entry->fts_level == 1 && !is_reserved_name(entry->fts_name))
			fts_set(tree, entry, FTS_SKIP);
		else if (entry->fts_level > 0 || !is_folder)
			found = lineage_has(lineage, entry->fts_path);
	}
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

void guard_script(struct session *session, const char *path)
{
	const char *file = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
	struct stat st;
	if (stat(file, &st) == 0 && S_ISREG(st.st_mode))
		vector_push(&session->scripts, xstrdup(file));
}

struct error *refuse_input_as_output(const struct session *session,
				     const char *path)
{
	AUTO(lineage_deinit) struct lineage lineage = lineage_of(path);
	if (!lineage.count)
		return NULL;
	if (is_input_file(path))
		return error_new("%s is an input, or a file that can be one; "
				 "choose another name, or remove it first",
				 path);
	vector_for_each(script, &session->scripts)
		if (lineage_has(&lineage, *script))
			return error_new("%s is a script that this session "
					 "runs; choose another name",
					 path);
	AUTO_FREE char *experiment = experiment_around(path);
	const char *input = session->analysis.profile
				    ? find_input(session, &lineage)
				    : NULL;
	if (!input && !experiment)
		return NULL;
	return error_new("%s is an input or a part of one (%s); choose "
			 "another name, outside the experiment",
			 path, input ?: experiment);
}
