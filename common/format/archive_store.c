#include "common/format/archive_store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/vector.h"
#include "common/format/checksums.h"

enum {
	POLL_MS = 20,
	ABANDONED_AFTER_MS = 2000,
};

// The experiment may come from someone else. If a symbolic link were accepted
// as its archive, that person could choose where we write.
static struct error *make_folder(const char *folder, struct stat *ret)
{
	if ((mkdir(folder, 0700) < 0 && errno != EEXIST) ||
	    lstat(folder, ret) < 0)
		return error_from_errno(errno, "%s", folder);
	if (!S_ISDIR(ret->st_mode))
		return error_new("%s is not a folder; remove it and try again",
				 folder);
	return NULL;
}

struct error *archive_store_prepare(const struct archive_store *store)
{
	struct stat status;
	return make_folder(store->folder, &status);
}

bool archive_store_has(const struct archive_store *store, const char *name)
{
	AUTO_FREE char *path = concat(store->folder, "/", name, NULL);
	struct stat status;
	return lstat(path, &status) == 0;
}

// Waits while another process writes `temporary`. Returns true if the file has
// stopped growing, which means that its writer was killed. Times of files are
// not used, because the hosts of a job need not agree on the time.
static bool is_abandoned(const char *temporary)
{
	off_t size = -1;
	for (int idle_ms = 0; idle_ms < ABANDONED_AFTER_MS;
	     idle_ms += POLL_MS) {
		// NFS refreshes what it knows of a file when that is opened.
		AUTO(close_fd)
		int fd = open(temporary,
			      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		struct stat status;
		if (fd < 0 || fstat(fd, &status) < 0)
			return errno != ENOENT;
		if (status.st_size != size)
			idle_ms = 0;
		size = status.st_size;
		usleep(POLL_MS * 1000);
	}
	return true;
}

// Processes that share the store all try the same temporary names in the same
// order, so only the first to create one does the work. A lone writer uses its
// pid, so that it need not wait for what a killed process left behind.
static char *temporary_name(const struct archive_store *store, const char *path,
			    int attempt)
{
	return store->is_shared ? xasprintf("%s.try%d.tmp", path, attempt)
				: xasprintf("%s.%d.tmp", path, getpid());
}

// The file is written under a temporary name and then renamed.
struct error *archive_store_add(struct archive_store *store, const char *name,
				archive_writer *writer, const void *context)
{
	if (archive_store_has(store, name))
		return NULL;
	struct stat folder = { 0 }, written;
	struct error *err = make_folder(store->folder, &folder);
	if (err)
		return err;

	AUTO_FREE char *path = concat(store->folder, "/", name, NULL);
	AUTO_FREE char *temporary = NULL;
	int fd, attempt = 0;
	for (;;) {
		free(temporary);
		temporary = temporary_name(store, path, attempt);
		// Whoever may read the folder may read the new file.
		fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  folder.st_mode & 0666);
		if (fd >= 0)
			break;
		if (errno != EEXIST || !store->is_shared)
			return error_from_errno(errno, "cannot write %s", path);
		attempt += is_abandoned(temporary);
		if (archive_store_has(store, name))
			return NULL;
	}

	bool is_whole = writer(fd, context) && fstat(fd, &written) == 0;
	is_whole &= close(fd) == 0;
	if (!is_whole || rename(temporary, path) < 0) {
		int number = errno;
		unlink(temporary);
		// A writer that stalled may find that another did its work.
		return archive_store_has(store, name)
			       ? NULL
			       : error_from_errno(number, "cannot write %s",
						  path);
	}
	while (attempt--) {
		AUTO_FREE char *abandoned =
			temporary_name(store, path, attempt);
		unlink(abandoned);
	}
	checksums_add_archived(path);
	store->added_files++;
	store->added_bytes += written.st_size;
	return NULL;
}

static bool write_bytes(int out_fd, const void *context)
{
	const struct bytes *contents = context;
	for (size_t done = 0; done < contents->size;) {
		ssize_t count = write(out_fd, contents->data + done,
				      contents->size - done);
		if (count < 0)
			return false;
		done += count;
	}
	return true;
}

struct error *archive_store_add_bytes(struct archive_store *store,
				      const char *name, struct bytes contents)
{
	return archive_store_add(store, name, write_bytes, &contents);
}

// copy_file_range() shares the blocks where the file system can do that, but it
// fails between two file systems. sendfile() copies whatever it left. Neither
// goes past the stated size, because some files of /proc never end.
static bool write_copy(int out_fd, const void *context)
{
	int in_fd = *(const int *)context;
	struct stat status;
	if (fstat(in_fd, &status) < 0)
		return false;
	off_t offset = 0, size = status.st_size;
	while (offset < size && copy_file_range(in_fd, &offset, out_fd, NULL,
						size - offset, 0) > 0)
		;
	ssize_t count = 0;
	while (offset < size &&
	       (count = sendfile(out_fd, in_fd, &offset, size - offset)) > 0)
		;
	if (count < 0)
		return false;
	// Reports warn of a source that is newer than its binary, so the copy
	// must have the original's time.
	futimens(out_fd, (struct timespec[]){ status.st_atim, status.st_mtim });
	return true;
}

struct error *archive_store_add_fd(struct archive_store *store,
				   const char *name, int fd)
{
	return archive_store_add(store, name, write_copy, &fd);
}

struct error *archive_store_add_file(struct archive_store *store,
				     const char *name, const char *path)
{
	if (archive_store_has(store, name))
		return NULL;
	// The path comes from an experiment, and merely opening a device can
	// have effects.
	struct stat status;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", path);
	AUTO(close_fd) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return error_from_errno(errno, "%s", path);
	return archive_store_add_fd(store, name, fd);
}

struct archive_set {
	VECTOR(char *) folders;
	pthread_mutex_t lock; // Guards the fields below.
	VECTOR(char *) damaged;
	// The paths of the reduced copies in the first `listed_count` folders.
	VECTOR(char *) reduced;
	size_t listed_count;
};

struct archive_set *archive_set_create(void)
{
	struct archive_set *set = XCNEW(struct archive_set);
	pthread_mutex_init(&set->lock, NULL);
	return set;
}

void archive_set_destroy(struct archive_set *set)
{
	if (!set)
		return;
	vector_for_each(folder, &set->folders)
		free(*folder);
	vector_deinit(&set->folders);
	vector_for_each(path, &set->damaged)
		free(*path);
	vector_deinit(&set->damaged);
	vector_for_each(path, &set->reduced)
		free(*path);
	vector_deinit(&set->reduced);
	free(set);
}

void archive_set_add_folder(struct archive_set *set, const char *folder)
{
	vector_for_each(known, &set->folders)
		if (strcmp(*known, folder) == 0)
			return;
	vector_push(&set->folders, xstrdup(folder));
}

char *archive_set_find(struct archive_set *set, const char *name,
		       size_t *position)
{
	while (*position < set->folders.count) {
		AUTO_FREE char *path = concat(set->folders.items[(*position)++],
					      "/", name, NULL);
		struct stat status;
		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
		    archive_set_accepts(set, path))
			return TAKE(path);
	}
	return NULL;
}

static int is_reduced_copy(const struct dirent *entry)
{
	return strstr(entry->d_name, ARCHIVE_REDUCED_MARK) &&
	       !ends_with(entry->d_name, ".tmp");
}

// Lists the folders when it is first called. They are sorted, so that reports
// do not depend on the file system's order.
static const char *reduced_copy_at(struct archive_set *set, size_t index)
{
	pthread_mutex_lock(&set->lock);
	while (set->listed_count < set->folders.count) {
		const char *folder = set->folders.items[set->listed_count++];
		AUTO_FREE struct dirent **entries = NULL;
		int count =
			scandir(folder, &entries, is_reduced_copy, alphasort);
		for (int i = 0; i < count; i++) {
			vector_push(
				&set->reduced,
				concat(folder, "/", entries[i]->d_name, NULL));
			free(entries[i]);
		}
	}
	const char *path =
		index < set->reduced.count ? set->reduced.items[index] : NULL;
	pthread_mutex_unlock(&set->lock);
	return path;
}

const char *archive_set_find_reduced(struct archive_set *set,
				     const char *whole_name, size_t *position)
{
	AUTO_FREE char *start = concat(whole_name, ARCHIVE_REDUCED_MARK, NULL);
	for (const char *path; (path = reduced_copy_at(set, (*position)++));)
		if (starts_with(lbasename(path), start) &&
		    archive_set_accepts(set, path))
			return path;
	return NULL;
}

void archive_set_add_damaged(struct archive_set *set, const char *path)
{
	pthread_mutex_lock(&set->lock);
	vector_push(&set->damaged, xstrdup(path));
	pthread_mutex_unlock(&set->lock);
}

bool archive_set_accepts(struct archive_set *set, const char *path)
{
	if (!strstr(path, "/" ARCHIVE_NAME "/"))
		return true;
	AUTO(file_unmap) struct bytes contents = { 0 };
	struct error *err = file_map(AT_FDCWD, path, &contents);
	bool is_accepted = err || checksums_accept_archived(path, contents);
	error_destroy(err);
	if (!is_accepted)
		archive_set_add_damaged(set, path);
	return is_accepted;
}

const char *archive_set_damaged_file(struct archive_set *set, size_t index)
{
	pthread_mutex_lock(&set->lock);
	const char *path =
		index < set->damaged.count ? set->damaged.items[index] : NULL;
	pthread_mutex_unlock(&set->lock);
	return path;
}
