#include "collector/store/mpi_part.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/store/replacement.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/format/checksums.h"
#include "common/safe/recording/layout.h"
#include "common/safe/recording/manifest.h"

enum {
	RETRY_US = 10000,
	// This makes 90 seconds, which is longer than the minute for which an
	// NFS client may cache a name.
	MOST_RETRIES = 9000,
};

// Makes an empty directory with a unique name, beside the experiment.
static struct error *make_temporary(const char *whole_path, char **ret)
{
	*ret = concat(whole_path, ".XXXXXX", NULL);
	return mkdtemp(*ret) ? NULL
			     : error_from_errno(errno, "cannot create %s",
						whole_path);
}

// Builds the job's experiment under a temporary name and renames it, so that no
// rank sees it without its manifest. If another rank was first, the rename
// fails, which is no error.
static struct error *create_whole(const struct mpi_part *part,
				  const char *whole_path)
{
	AUTO_FREE char *temporary = NULL;
	struct error *err = make_temporary(whole_path, &temporary);
	if (err)
		return err;
	int result =
		manifest_create(temporary, part->descriptor, part->command);
	if (!result)
		result = manifest_append_number(temporary, MANIFEST_RANK_COUNT,
						part->rank.rank_count);
	if (!result)
		result = manifest_append(temporary, MANIFEST_JOB,
					 part->rank.job);
	if (!result)
		checksums_seal(temporary);
	if (!result && rename(temporary, whole_path) == 0)
		return NULL;
	if (!result && errno != ENOTEMPTY && errno != EEXIST)
		result = -errno;
	remove_tree(temporary);
	return result ? error_from_errno(-result, "cannot create %s",
					 whole_path)
		      : NULL;
}

static bool is_of_job(int dir_fd, const char *job)
{
	AUTO(file_unmap) struct bytes manifest = { 0 };
	error_destroy(file_map(dir_fd, MANIFEST_NAME, &manifest));
	AUTO_FREE char *line = concat("\n" MANIFEST_JOB ": ", job, "\n", NULL);
	return manifest.size &&
	       memmem(manifest.data, manifest.size, line, strlen(line));
}

// Whether `path` still leads to the directory that was opened.
static bool is_still_at(int dir_fd, const char *path)
{
	struct stat opened, named;
	return fstat(dir_fd, &opened) == 0 && lstat(path, &named) == 0 &&
	       opened.st_ino == named.st_ino;
}

// Removes an earlier job's experiment, for -O. Only one rank may do so, or a
// slow rank could remove the new experiment. Each tries to make a "claim"
// directory inside the old one, and the rank that succeeds moves the old
// experiment away. The others return, and their caller tries again.
static struct error *replace_whole(const struct mpi_part *part, int old_fd,
				   const char *whole_path)
{
	if (old_fd < 0)
		return replacement_check(old_fd, whole_path);
	AUTO_FREE char *claim = concat("replaced-by-", part->rank.job, NULL);
	if (mkdirat(old_fd, claim, 0700) < 0)
		return errno == EACCES || errno == EROFS
			       ? error_from_errno(errno, "cannot replace %s",
						  whole_path)
			       : NULL;
	AUTO_FREE char *temporary = NULL;
	struct error *err = NULL;
	if (is_still_at(old_fd, whole_path)) {
		err = replacement_check(old_fd, whole_path);
		if (!err)
			err = make_temporary(whole_path, &temporary);
		if (!err && rename(whole_path, temporary) < 0)
			err = error_from_errno(errno, "cannot replace %s",
					       whole_path);
	}
	unlinkat(old_fd, claim, AT_REMOVEDIR);
	if (temporary)
		remove_tree(temporary);
	return err;
}

// Makes our rank's directory. It exists already if the launcher gave an earlier
// job the same id. Then -O replaces it, and without -O `*path_ret` stays NULL.
static struct error *add_part(const struct mpi_part *part,
			      const char *whole_path, char **path_ret)
{
	AUTO_FREE char *path = xasprintf("%s/" PART_PREFIX "%" PRIu64,
					 whole_path, part->rank.rank);
	struct error *err = part->replace ? replacement_clear(path) : NULL;
	if (err)
		return err;
	if (mkdir(path, 0700) == 0)
		*path_ret = TAKE(path);
	else if (errno != EEXIST)
		return error_from_errno(errno, "cannot create %s", path);
	return NULL;
}

struct error *mpi_part_create(const struct mpi_part *part,
			      const char *whole_path, char **path_ret)
{
	*path_ret = NULL;
	if (part->replace)
		rmdir(whole_path);
	for (int retries = 0; retries < MOST_RETRIES; retries++) {
		if (retries > 1)
			usleep(RETRY_US);
		AUTO(close_fd)
		int fd = open(whole_path,
			      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		struct error *err;
		if (fd < 0 && errno == ENOENT)
			err = create_whole(part, whole_path);
		else if (fd >= 0 && is_of_job(fd, part->rank.job))
			return add_part(part, whole_path, path_ret);
		else if (part->replace)
			err = replace_whole(part, fd, whole_path);
		else
			return NULL;
		if (err)
			return err;
	}
	return error_new("cannot replace %s; remove it, or choose another name",
			 whole_path);
}
