#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"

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
	// Merely opening a device can have effects.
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

struct error *output_file_open(const char *path, struct output_file *ret)
{
	struct stat st;
	bool in_place = stat(path, &st) == 0 && !S_ISREG(st.st_mode);
	// Renaming onto a symbolic link would replace the link, not its target.
	AUTO_FREE char *target = in_place ? xstrdup(path) : lrealpath(path);
	AUTO_FREE char *temporary =
		in_place ? NULL : xasprintf("%s.%d.tmp", target, getpid());

	FILE *stream = in_place ? fopen(path, "we") : fopen(temporary, "wxe");
	if (!stream)
		return error_from_errno(errno, "cannot write %s", path);
	*ret = (struct output_file){ stream, TAKE(target), TAKE(temporary) };
	return NULL;
}

struct error *output_file_commit(struct output_file *file)
{
	struct error *err = NULL;
	bool failed = ferror(file->stream);
	failed |= fclose(TAKE(file->stream)) != 0;
	if (failed || (file->temporary_path &&
		       rename(file->temporary_path, file->path) < 0))
		err = error_from_errno(errno ? errno : EIO, "cannot write %s",
				       file->path);
	else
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
	*file = (struct output_file){ 0 };
}
