#include "collector/store/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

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
	if (fd < 0 && errno == EACCES)
		return error_from_errno(errno, "cannot replace %s", name);
	struct error *err = replacement_check(fd, name);
	if (!err && remove_tree(name) < 0)
		return error_from_errno(errno, "cannot replace %s", name);
	return err;
}
