#include "collector/store/mpi_part.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/store/replacement.h"
#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/format/checksums.h"
#include "common/safe/affix.h"
#include "common/safe/recording/layout.h"
#include "common/safe/recording/manifest.h"

// A directory of this name in the job's experiment means that a rank is about
// to remove the experiment; see mpi_part_abandon().
#define CLOSING_NAME "closing"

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

// Sets an earlier job's experiment aside, for -O. Only one rank may do so, or a
// slow rank could move the new experiment. Each tries to make a "claim"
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
	struct error *err = NULL;
	if (file_is_at(old_fd, whole_path))
		err = replacement_check(old_fd, whole_path)
			      ?: replacement_set_aside(whole_path);
	unlinkat(old_fd, claim, AT_REMOVEDIR);
	return err;
}

// Makes our rank's directory. It exists already if the launcher gave an earlier
// job the same id. Then -O replaces it, and without -O `*path_ret` stays NULL.
// Sets `*must_retry_ret` if another rank is removing the job's experiment.
static struct error *add_part(const struct mpi_part *part, int whole_fd,
			      const char *whole_path, char **path_ret,
			      bool *must_retry_ret)
{
	AUTO_FREE char *path = xasprintf("%s/" PART_PREFIX "%" PRIu64,
					 whole_path, part->rank.rank);
	const char *name = lbasename(path);
	if (part->replace && faccessat(whole_fd, name, F_OK, 0) == 0) {
		struct error *err = replacement_clear(path);
		if (err)
			return err;
	}
	if (mkdirat(whole_fd, name, 0700) < 0) {
		*must_retry_ret = errno == ENOENT || errno == ESTALE;
		return errno == EEXIST || *must_retry_ret
			       ? NULL
			       : error_from_errno(errno, "cannot create %s",
						  path);
	}
	*must_retry_ret = faccessat(whole_fd, CLOSING_NAME, F_OK, 0) == 0 ||
			  !file_is_at(whole_fd, whole_path);
	if (*must_retry_ret)
		unlinkat(whole_fd, name, AT_REMOVEDIR);
	else
		*path_ret = TAKE(path);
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
		struct error *err = NULL;
		bool must_retry = true;
		if (fd < 0 && errno == ENOENT)
			err = create_whole(part, whole_path);
		else if (fd >= 0 && is_of_job(fd, part->rank.job))
			err = add_part(part, fd, whole_path, path_ret,
				       &must_retry);
		else if (part->replace)
			err = replace_whole(part, fd, whole_path);
		else
			return NULL;
		if (err || !must_retry)
			return err;
	}
	return error_new("cannot replace %s; remove it, or choose another name",
			 whole_path);
}

static int is_part(const struct dirent *entry)
{
	return starts_with(entry->d_name, PART_PREFIX);
}

// False also if the directory cannot be listed.
static bool has_no_parts(int whole_fd)
{
	struct dirent **entries;
	int count = scandirat(whole_fd, ".", &entries, is_part, NULL);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	if (count >= 0)
		free(entries);
	return count == 0;
}

// A late rank may be adding its part meanwhile. It makes the part and then
// looks for CLOSING_NAME, while we make CLOSING_NAME and then look for parts,
// so at least one of the two sees the other and gives way.
struct error *mpi_part_abandon(int whole_fd, const char *whole_path)
{
	while (has_no_parts(whole_fd) &&
	       mkdirat(whole_fd, CLOSING_NAME, 0700) == 0) {
		if (!file_is_at(whole_fd, whole_path)) {
			unlinkat(whole_fd, CLOSING_NAME, AT_REMOVEDIR);
			break;
		}
		if (!has_no_parts(whole_fd)) {
			unlinkat(whole_fd, CLOSING_NAME, AT_REMOVEDIR);
			continue;
		}
		struct error *err = remove_tree_atomically(whole_path);
		// The restoring fails if a late rank has made the experiment
		// anew, and then that rank decides what becomes of the old one.
		error_destroy(replacement_restore(whole_path));
		return err;
	}
	return NULL;
}
