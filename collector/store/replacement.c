#include "collector/store/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/file.h"
#include "common/safe/recording/layout.h"
#include "common/safe/recording/manifest.h"

static bool exists(int dir_fd, const char *name)
{
	struct stat st;
	return fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
}

// Whether the directory is an experiment. One of gprofng's counts too, since a
// script that has moved from gprofng to erprof goes on using the same name with
// -O.
static bool is_experiment(int dir_fd)
{
	static const char start[] = MANIFEST_VERSION ": ";
	AUTO(file_unmap) struct bytes manifest = { 0 };
	error_destroy(file_map(dir_fd, MANIFEST_NAME, &manifest));
	if (manifest.size >= strlen(start) &&
	    memcmp(manifest.data, start, strlen(start)) == 0)
		return true;
	return exists(dir_fd, "log.xml") && exists(dir_fd, "map.xml");
}

static int remove_entry(const char *path, UNUSED const struct stat *st,
			UNUSED int type, UNUSED struct FTW *place)
{
	return remove(path);
}

int remove_tree(const char *path)
{
	return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

struct error *remove_tree_atomically(const char *path)
{
	if (!exists(AT_FDCWD, path))
		return NULL;
	AUTO_FREE char *doomed = concat(path, ".XXXXXX", NULL);
	// A full disk may refuse the new name, and must not stop the removal.
	bool has_name = mkdtemp(doomed);
	bool is_renamed = has_name && rename(path, doomed) == 0;
	if (has_name && !is_renamed)
		rmdir(doomed);
	const char *place = is_renamed ? doomed : path;
	return remove_tree(place) == 0 || errno == ENOENT
		       ? NULL
		       : error_from_errno(errno, "cannot remove %s", place);
}

// The name is cut so that it stays within NAME_MAX.
static char *aside_name(const char *name)
{
	const char *base = lbasename(name);
	return xasprintf("%.*s.%.230s.replaced", (int)(base - name), name,
			 base);
}

bool replacement_is_pending(const char *name)
{
	AUTO_FREE char *aside = aside_name(name);
	return exists(AT_FDCWD, aside);
}

struct error *replacement_discard(const char *name)
{
	AUTO_FREE char *aside = aside_name(name);
	return remove_tree_atomically(aside);
}

struct error *replacement_restore(const char *name)
{
	AUTO_FREE char *aside = aside_name(name);
	return rename(aside, name) == 0 || errno == ENOENT
		       ? NULL
		       : error_from_errno(errno,
					  "the old experiment is in %s, and "
					  "cannot be moved back",
					  aside);
}

struct error *replacement_set_aside(const char *name)
{
	// A `collect` that was killed may have left an earlier one there.
	struct error *err = replacement_discard(name);
	AUTO_FREE char *aside = aside_name(name);
	if (err || (eaccess(name, W_OK) == 0 && rename(name, aside) == 0))
		return err;
	// An overlay file system cannot rename a directory that came with a
	// container's image. The image still has it, so it is removed at once.
	if (errno == EXDEV && remove_tree(name) == 0)
		return NULL;
	return error_from_errno(errno, "cannot replace %s", name);
}

struct error *replacement_check(int dir_fd, const char *name)
{
	if (dir_fd < 0 || !is_experiment(dir_fd))
		return error_new("%s is not an experiment, so -O leaves it "
				 "alone; move it, or choose another name",
				 name);
	if (flock(dir_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_new("another collect is still writing %s; wait "
				 "for it, or choose another name",
				 name);
	return NULL;
}

struct error *replacement_clear(const char *name)
{
	if (!exists(AT_FDCWD, name) || rmdir(name) == 0)
		return NULL;
	AUTO(close_fd)
	int fd = open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 && errno != ENOTDIR && errno != ELOOP)
		return error_from_errno(errno, "cannot replace %s", name);
	return replacement_check(fd, name) ?: replacement_set_aside(name);
}
