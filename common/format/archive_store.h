// common/format/archive_store.h: adding files to an experiment's archive, and
// finding them there.
//
// The archive is a folder of the files that reports need and that may change
// after the run; archive_name.h says what they are called. A file appears whole
// or not at all, gets a line in the experiment's checksums, and is never
// replaced.
#ifndef ERPROF_ARCHIVE_STORE_H
#define ERPROF_ARCHIVE_STORE_H

#include "common/base/error.h"
#include "common/format/archive_name.h"

// One archive to add to. Start with { .folder = "EXPERIMENT/archive" }.
struct archive_store {
	const char *folder;
	// Other processes add the same files at the same time, as the ranks of
	// an MPI job do. We wait for a file that one of them has begun, and
	// write it ourselves if that process has stopped.
	bool is_shared;
	size_t added_files;
	uint64_t added_bytes;
};

// Makes the folder if it is missing, and refuses a symbolic link in its place.
// Adding a file does this too.
struct error *archive_store_prepare(const struct archive_store *store);

bool archive_store_has(const struct archive_store *store, const char *name);

// Writes the contents of a new file to `out_fd`. On failure it returns false
// with errno set.
typedef bool archive_writer(int out_fd, const void *context);

// Each of these succeeds without doing anything if the archive has `name`.
struct error *archive_store_add(struct archive_store *store, const char *name,
				archive_writer *writer, const void *context);
struct error *archive_store_add_bytes(struct archive_store *store,
				      const char *name, struct bytes contents);
// These two copy a regular file, and give the copy the original's times.
struct error *archive_store_add_fd(struct archive_store *store,
				   const char *name, int fd);
struct error *archive_store_add_file(struct archive_store *store,
				     const char *name, const char *path);

// The archives of all the experiments that are open. Once the folders have been
// added, threads may share it.
struct archive_set;

struct archive_set *archive_set_create(void);
void archive_set_destroy(struct archive_set *set); // Accepts NULL.
void archive_set_add_folder(struct archive_set *set, const char *folder);

// The path, as a new string, of the next intact file of this name; or NULL.
// Start with `*position` at 0.
char *archive_set_find(struct archive_set *set, const char *name,
		       size_t *position);

// The same for the reduced copies of a file, but the set owns the path.
const char *archive_set_find_reduced(struct archive_set *set,
				     const char *whole_name, size_t *position);

// Checks a path that was reached in some other way. False for a file of an
// archive that differs from its checksum. True for any other path, even if no
// file is there.
bool archive_set_accepts(struct archive_set *set, const char *path);

// For a file that passed that check, and yet cannot be decoded.
void archive_set_add_damaged(struct archive_set *set, const char *path);

// The paths of the files that have been found damaged so far. NULL past the
// last.
const char *archive_set_damaged_file(struct archive_set *set, size_t index);

#endif
