#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/safe/number.h"

enum {
	MAX_LINKS = 40 // The kernel follows no more in one path.
};

void close_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static struct error *too_long(const char *name, size_t max_size)
{
	return error_new("%s: longer than the limit, %zu bytes", name,
			 max_size);
}

struct error *file_map(int dir_fd, const char *name, struct bytes *ret)
{
	return file_map_at_most(dir_fd, name, SIZE_MAX, ret);
}

struct error *file_map_at_most(int dir_fd, const char *name, size_t max_size,
			       struct bytes *ret)
{
	// Check the type first, because merely opening a device can have
	// effects.
	struct stat st;
	if (fstatat(dir_fd, name, &st, 0) == 0 && !S_ISREG(st.st_mode))
		return error_new("%s: not a regular file", name);
	AUTO(close_fd)
	int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &st) < 0)
		return error_from_errno(errno, "%s", name);
	if ((size_t)st.st_size > max_size)
		return too_long(name, max_size);

	void *data = NULL; // mmap() refuses a length of zero.
	if (st.st_size > 0) {
		data = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
		if (data == MAP_FAILED)
			return error_from_errno(errno, "mapping %s", name);
	}
	*ret = (struct bytes){ .data = data, .size = st.st_size };
	return NULL;
}

void file_release(struct bytes part)
{
	size_t before = (uintptr_t)part.data % getpagesize();
	madvise((void *)(part.data - before), before + part.size,
		MADV_DONTNEED);
}

void file_unmap(struct bytes *bytes)
{
	if (bytes->data)
		munmap((void *)bytes->data, bytes->size);
	*bytes = (struct bytes){ 0 };
}

struct error *file_read(int dir_fd, const char *name, size_t max_size,
			char **ret, size_t *size_ret)
{
	AUTO(close_fd) int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0)
		return error_from_errno(errno, "%s", name);
	if (S_ISREG(st.st_mode) && (size_t)st.st_size > max_size)
		return too_long(name, max_size);

	size_t size = 0, capacity = 4096;
	AUTO_FREE char *text = xmalloc(capacity + 1);
	for (;;) {
		ssize_t count = read(fd, text + size, capacity - size);
		if (count == 0)
			break;
		if (count < 0 && errno != EINTR)
			return error_from_errno(errno, "%s", name);
		size += MAX(count, 0);
		if (size > max_size)
			return too_long(name, max_size);
		if (size == capacity) {
			capacity *= 2;
			text = xrealloc(text, capacity + 1);
		}
	}
	text[size] = '\0';
	if (size_ret)
		*size_ret = size;
	*ret = TAKE(text);
	return NULL;
}

bool file_is_at(int fd, const char *path)
{
	struct stat opened, named;
	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

// The folder part of a path, with its slash; a new string.
static char *folder_of(const char *path)
{
	size_t length = lbasename(path) - path;
	return length ? xstrndup(path, length) : xstrdup("./");
}

static bool is_in_proc(const char *path)
{
	AUTO_FREE char *folder = folder_of(path);
	struct statfs system;
	return statfs(folder, &system) == 0 &&
	       system.f_type == PROC_SUPER_MAGIC;
}

char *file_follow_links(const char *path)
{
	char *at = xstrdup(path);
	for (int count = 0; count < MAX_LINKS && !is_in_proc(at); count++) {
		char target[PATH_MAX] = "";
		if (readlink(at, target, sizeof(target) - 1) < 0)
			break;
		AUTO_FREE char *folder = folder_of(at);
		at = reconcat(at, *target == '/' ? "" : folder, target, NULL);
	}
	return at;
}

// Returns N if `path` is this process's /proc/self/fd/N, however its folder is
// spelled. Otherwise returns -1.
static int own_descriptor(const char *path)
{
	static const char *const own_folders[] = { "/proc/self/fd",
						   "/proc/thread-self/fd" };
	AUTO_FREE char *folder = folder_of(path);
	AUTO_FREE char *real_folder = lrealpath(folder);
	for (size_t i = 0; i < ARRAY_SIZE(own_folders); i++) {
		AUTO_FREE char *own = lrealpath(own_folders[i]);
		size_t number;
		if (strcmp(own, real_folder) == 0 &&
		    number_parse(lbasename(path), &number) && number <= INT_MAX)
			return (int)number;
	}
	return -1;
}

// Opens what a link in /proc/PID/fd stands for. Opening the link would give a
// file position of our own, and the owner of the descriptor would then write
// over our output. So a descriptor of this process is duplicated, and another
// process's file is appended to. Returns -1 and sets errno on failure.
static int open_descriptor(const char *path)
{
	int fd = own_descriptor(path);
	if (fd < 0)
		return open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
	int flags = fcntl(fd, F_GETFL);
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) {
		errno = EBADF;
		return -1;
	}
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

// Gives a new file the owner, group and mode of the one that it replaces. Only
// root may change the owner. If the group cannot be kept either, its rights are
// dropped, because they would pass to a different group.
static void copy_permissions(int fd, const struct stat *old)
{
	bool keeps_group = fchown(fd, old->st_uid, old->st_gid) == 0 ||
			   fchown(fd, (uid_t)-1, old->st_gid) == 0;
	fchmod(fd, old->st_mode & ACCESSPERMS & ~(keeps_group ? 0 : S_IRWXG));
}

// Creates the file that output_file_commit() renames to `file->path`. `old`
// describes the file that is there, if any. Returns -1 and sets errno on
// failure.
static int open_temporary(struct output_file *file, const struct stat *old)
{
	// rename() would ignore that the user has made the file read-only.
	if (old && access(file->path, W_OK) < 0)
		return -1;
	AUTO_FREE char *folder = folder_of(file->path);
	// A killed process with the same id may have left its file behind.
	for (unsigned attempt = 0;; attempt++) {
		// The name is cut so that the ending fits within NAME_MAX.
		AUTO_FREE char *path =
			xasprintf("%s%.200s.%d-%u.tmp", folder,
				  lbasename(file->path), getpid(), attempt);
		int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			      old ? 0600 : 0666);
		if (fd < 0 && errno == EEXIST)
			continue;
		if (fd < 0)
			return -1;
		if (old)
			copy_permissions(fd, old);
		file->temporary_path = TAKE(path);
		return fd;
	}
}

struct error *output_file_check(const char *path)
{
	struct stat st;
	bool exists = stat(path, &st) == 0;
	if (!exists && (errno != ENOENT || !*path))
		return error_from_errno(errno, "cannot write %s", path);
	if (exists && S_ISDIR(st.st_mode))
		return error_from_errno(EISDIR, "cannot write %s", path);
	AUTO_FREE char *target = file_follow_links(path);
	AUTO_FREE char *folder = folder_of(target);
	// An open descriptor can be written whatever its file's permissions.
	if (is_in_proc(target) || eaccess(exists ? path : folder, W_OK) == 0)
		return NULL;
	return error_from_errno(errno, "cannot write %s", path);
}

struct error *output_file_open(const char *path, struct output_file *ret)
{
	return output_file_open_as(path, OUTPUT_REPLACE, ret);
}

struct error *output_file_open_as(const char *path, enum output_mode mode,
				  struct output_file *ret)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;
	if (!exists && (errno != ENOENT || !*path))
		return error_from_errno(errno, "cannot write %s", path);

	AUTO(output_file_discard)
	struct output_file file = { .name = xstrdup(path),
				    .path = file_follow_links(path) };
	int fd;
	if (is_in_proc(file.path)) {
		fd = open_descriptor(file.path);
	} else if (mode != OUTPUT_REPLACE ||
		   (exists && !S_ISREG(old.st_mode))) {
		int start = mode == OUTPUT_APPEND ? O_APPEND : O_TRUNC;
		fd = open(path,
			  O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC | start,
			  0666);
	} else {
		fd = open_temporary(&file, exists ? &old : NULL);
		int cause = errno;
		if (fd < 0 && exists && access(path, W_OK) == 0)
			return error_from_errno(
				cause,
				"cannot write %s: a new file cannot be made in "
				"its folder to replace it",
				path);
		errno = cause;
	}
	if (fd < 0)
		return error_from_errno(errno, "cannot write %s", path);
	file.stream = fdopen(fd, "w");
	if (!file.stream)
		xmalloc_failed(BUFSIZ);
	*ret = file;
	file = (struct output_file){ 0 };
	return NULL;
}

static bool is_cause_of_failed_write(int number)
{
	return number == ENOSPC || number == EDQUOT || number == EFBIG ||
	       number == EPIPE || number == EBADF || number == EIO;
}

struct error *stream_flush(FILE *stream, const char *name)
{
	bool has_failed_now = fflush(stream) != 0;
	if (!has_failed_now && !ferror(stream))
		return NULL;
	clearerr(stream);
	// If it was an earlier write that failed, a call since then may have
	// changed errno. Giving no cause is better than giving that one.
	return has_failed_now || is_cause_of_failed_write(errno)
		       ? error_from_errno(errno, "cannot write %s", name)
		       : error_new("cannot write all of %s", name);
}

struct error *output_file_commit(struct output_file *file)
{
	struct error *err = stream_flush(file->stream, file->name);
	if (!err && (fclose(TAKE(file->stream)) != 0 ||
		     (file->temporary_path &&
		      rename(file->temporary_path, file->path) < 0)))
		err = error_from_errno(errno, "cannot write %s", file->name);
	if (!err)
		free(TAKE(file->temporary_path));
	output_file_discard(file);
	return err;
}

void output_file_discard(struct output_file *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->temporary_path)
		unlink(file->temporary_path);
	free(file->temporary_path);
	free(file->path);
	free(file->name);
	*file = (struct output_file){ 0 };
}
