#include "collector/store/kept_files.h"

#include <libiberty/hashtab.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "collector/store/debug_files.h"
#include "common/base/file.h"
#include "common/base/vector.h"
#include "common/format/archive_store.h"
#include "common/safe/recording/layout.h"
#include "common/safe/safe_io.h"

enum {
	// Copying a file of this size takes about 10 ms.
	MAX_SIZE_COPIED_AT_ONCE = 16 << 20,
	// A file that was rebuilt from memory is held in a memfd, in case a
	// process hands over the whole file. This bounds the memory for that.
	MAX_REBUILT_BYTES = 256 << 20,
	// Copies leave at least this much of the disk for the samples.
	MIN_FREE_BYTES = 256 << 20,
	MAX_OPEN_FILES = 1024,
};

struct kept_file {
	char *name; // In the archive; the key of a table.
	int fd; // It is -1 once the file has been passed on to be copied.
	struct binary_identity identity;
	bool is_at_path; // Its path led to it when it was kept.
	bool is_system, is_used;
};

struct copy {
	const char *name;
	int fd;
};

struct kept_files {
	htab_t files;
	char *experiment_path, *folder;
	dev_t root_device, experiment_device;
	size_t held_count, max_open_count;
	uint64_t rebuilt_bytes;

	pthread_t copier;
	bool has_copier;
	pthread_mutex_t lock; // Guards the fields below.
	pthread_cond_t changed;
	VECTOR(struct copy) queue;
	bool is_finishing;
	struct kept_summary summary;
};

static hashval_t hash_file(const void *file)
{
	return htab_hash_string(((const struct kept_file *)file)->name);
}

static int same_file(const void *a, const void *b)
{
	return strcmp(((const struct kept_file *)a)->name,
		      ((const struct kept_file *)b)->name) == 0;
}

static void free_file(void *entry)
{
	struct kept_file *file = entry;
	close_fd(&file->fd);
	free(file->name);
	free(file);
}

struct kept_files *kept_files_create(void)
{
	struct kept_files *kept = XNEW(struct kept_files);
	*kept = (struct kept_files){
		.files = htab_create(31, hash_file, same_file, free_file),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	return kept;
}

void kept_files_destroy(struct kept_files *kept)
{
	if (!kept)
		return;
	error_destroy(kept_files_finish(kept).failure);
	vector_deinit(&kept->queue);
	htab_delete(kept->files);
	free(kept->experiment_path);
	free(kept->folder);
	free(kept);
}

static dev_t device_of(const char *path)
{
	struct stat st;
	return stat(path, &st) == 0 ? st.st_dev : 0;
}

void kept_files_start(struct kept_files *kept, const char *experiment_path)
{
	kept->experiment_path = xstrdup(experiment_path);
	kept->folder = concat(experiment_path, "/" ARCHIVE_NAME, NULL);
	kept->root_device = device_of("/");
	kept->experiment_device = device_of(experiment_path);
	// Up to this many files are held, and as many wait to be copied.
	kept->max_open_count =
		MIN(raw_limit(RLIMIT_NOFILE) / 8, MAX_OPEN_FILES);
}

static void make_copy(struct kept_files *kept, struct copy copy)
{
	struct archive_store store = { .folder = kept->folder,
				       .is_shared = true };
	struct error *err = archive_store_add_fd(&store, copy.name, copy.fd);
	bool is_split = store.added_files && debug_files_are_separate(copy.fd);
	close(copy.fd);

	pthread_mutex_lock(&kept->lock);
	kept->summary.has_copied |= store.added_files > 0;
	kept->summary.has_separate_debug_files |= is_split;
	if (!kept->summary.failure)
		kept->summary.failure = TAKE(err);
	pthread_mutex_unlock(&kept->lock);
	error_destroy(err);
}

static void *run_copier(void *argument)
{
	struct kept_files *kept = argument;
	pthread_mutex_lock(&kept->lock);
	while (kept->queue.count || !kept->is_finishing) {
		if (!kept->queue.count) {
			pthread_cond_wait(&kept->changed, &kept->lock);
			continue;
		}
		struct copy copy = kept->queue.items[--kept->queue.count];
		pthread_mutex_unlock(&kept->lock);
		make_copy(kept, copy);
		pthread_mutex_lock(&kept->lock);
	}
	pthread_mutex_unlock(&kept->lock);
	return NULL;
}

// The thread blocks every signal, since the main thread waits for them.
static bool start_copier(struct kept_files *kept)
{
	sigset_t all, old;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	int failure = pthread_create(&kept->copier, NULL, run_copier, kept);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return !failure;
}

// Passes the file to the copying thread. If too many are waiting for that
// thread, copies it here.
static void copy_soon(struct kept_files *kept, struct kept_file *file)
{
	struct copy copy = { file->name, file->fd };
	file->fd = -1;
	kept->held_count--;
	if (!kept->has_copier)
		kept->has_copier = start_copier(kept);
	pthread_mutex_lock(&kept->lock);
	bool has_room =
		kept->has_copier && kept->queue.count < kept->max_open_count;
	if (has_room)
		vector_push(&kept->queue, copy);
	pthread_cond_signal(&kept->changed);
	pthread_mutex_unlock(&kept->lock);
	if (!has_room)
		make_copy(kept, copy);
}

void kept_files_wait(struct kept_files *kept)
{
	pthread_mutex_lock(&kept->lock);
	kept->is_finishing = true;
	pthread_cond_signal(&kept->changed);
	pthread_mutex_unlock(&kept->lock);
	if (kept->has_copier)
		pthread_join(kept->copier, NULL);
	kept->has_copier = false;
}

struct kept_summary kept_files_finish(struct kept_files *kept)
{
	kept_files_wait(kept);
	struct kept_summary summary = kept->summary;
	kept->summary.failure = NULL;
	return summary;
}

static struct kept_file *find(const struct kept_files *kept,
			      const struct mapping_record *mapping)
{
	struct file_identity identity = file_identity_of(mapping);
	AUTO_FREE char *name = archive_name_of_binary(&identity);
	return htab_find(kept->files, &(struct kept_file){ .name = name });
}

static void forget(struct kept_files *kept, struct kept_file *file)
{
	kept->held_count--;
	htab_remove_elt(kept->files, file);
}

// A file that we hold open can still be overwritten in place, which changes its
// modification time.
static bool is_unchanged(const struct kept_file *file)
{
	struct stat st;
	return file->identity.is_rebuilt ||
	       (fstat(file->fd, &st) == 0 &&
		timespec_to_ns(st.st_mtim) == file->identity.file_mtime_ns);
}

static int forget_if_unused(void **slot, void *context)
{
	struct kept_files *kept = context;
	if (!((struct kept_file *)*slot)->is_used) {
		kept->held_count--;
		htab_clear_slot(kept->files, slot);
	}
	return 1;
}

static void keep(void *context, int fd, const struct binary_identity *identity,
		 const char *path)
{
	struct kept_files *kept = context;
	struct mapping_record mapping = binary_describe(identity, path);
	struct kept_file *old = find(kept, &mapping);
	bool is_better =
		!old || (old->fd >= 0 && !identity->is_rebuilt &&
			 (old->identity.is_rebuilt || !is_unchanged(old)));
	if (!is_better) {
		close(fd);
		return;
	}
	if (old)
		forget(kept, old);
	if (kept->held_count > kept->max_open_count)
		htab_traverse_noresize(kept->files, forget_if_unused, kept);

	struct file_identity named = file_identity_of(&mapping);
	struct kept_file *file = XNEW(struct kept_file);
	*file = (struct kept_file){ .name = archive_name_of_binary(&named),
				    .is_system = archive_is_system_path(path) };
	// Prefer the file at our own path, which keeps no mount of the
	// program's in use.
	file->fd = binary_open(path, &file->identity);
	file->is_at_path =
		file->fd >= 0 && binary_matches(&file->identity, &mapping);
	if (!file->is_at_path) {
		close_fd(&file->fd);
		file->fd = fd;
		file->identity = *identity;
	} else {
		close(fd);
	}
	kept->held_count++;
	*htab_find_slot(kept->files, file, INSERT) = file;
}

static bool disk_has_room(const struct kept_files *kept, uint64_t size)
{
	struct statvfs disk;
	return statvfs(kept->experiment_path, &disk) < 0 ||
	       (uint64_t)disk.f_bavail * disk.f_frsize > size + MIN_FREE_BYTES;
}

// Whether a used file can wait for the end of the run. A file system cannot be
// unmounted while we hold one of its files, so we hold only those of the two
// that are in use anyway.
static bool can_wait(struct kept_files *kept, const struct kept_file *file)
{
	const struct binary_identity *identity = &file->identity;
	struct stat st;
	if (identity->is_rebuilt)
		return fstat(file->fd, &st) == 0 &&
		       (kept->rebuilt_bytes += st.st_size) <= MAX_REBUILT_BYTES;
	return file->is_at_path &&
	       identity->file_size > MAX_SIZE_COPIED_AT_ONCE &&
	       (identity->device == kept->root_device ||
		identity->device == kept->experiment_device);
}

static bool use(void *context, const struct binary_identity *identity,
		const char *path)
{
	struct kept_files *kept = context;
	struct mapping_record mapping = binary_describe(identity, path);
	struct kept_file *file = find(kept, &mapping);
	if (!file || file->is_used)
		return file;
	if (!is_unchanged(file)) {
		forget(kept, file);
		return false;
	}
	file->is_used = true;
	bool is_crowded = kept->held_count > kept->max_open_count;
	if (file->is_system && file->is_at_path) {
		// This is needed only if an upgrade replaces it during the run.
		if (is_crowded) {
			close(file->fd);
			file->fd = -1;
			kept->held_count--;
		}
	} else if (is_crowded || (!can_wait(kept, file) &&
				  disk_has_room(kept, identity->file_size))) {
		copy_soon(kept, file);
	}
	return true;
}

struct binary_keeper kept_files_keeper(struct kept_files *kept)
{
	return (struct binary_keeper){ keep, use, kept };
}

int kept_files_find(const struct kept_files *kept,
		    const struct mapping_record *mapping)
{
	const struct kept_file *file = find(kept, mapping);
	return file && file->fd >= 0 && is_unchanged(file) ? file->fd : -1;
}
