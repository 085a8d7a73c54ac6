// common/base/file.h: whole files in, and whole files out.
#ifndef ERPROF_FILE_H
#define ERPROF_FILE_H

#include <stdio.h>

#include "common/base/error.h"
#include "common/safe/reader.h"

void close_fd(const int *fd); // For AUTO(); accepts a negative descriptor.

// Maps a regular file to read. Anything else is refused, unopened.
struct error *file_map(int dir_fd, const char *name, struct bytes *ret);
struct error *file_map_at_most(int dir_fd, const char *name, size_t max_size,
			       struct bytes *ret);
void file_unmap(struct bytes *bytes);

// Lets go of the pages of a part of a mapped file, so that memory does not
// follow the file's size. They can still be read.
void file_release(struct bytes part);

// Reads to the end, also from /proc or a pipe. The text gets a closing NUL,
// which `*size_ret` (optional) does not count. A longer file is an error.
struct error *file_read(int dir_fd, const char *name, size_t max_size,
			char **ret, size_t *size_ret);

// Whether `path` still leads to the file or directory that is open as `fd`.
bool file_is_at(int fd, const char *path);

// Follows `path` for as long as it is a symbolic link, also where the last
// target does not exist. It stops in /proc, whose links stand for open
// descriptors. Returns a new string.
char *file_follow_links(const char *path);

// Flushes a stream, and reports and clears any failure to write it. Call it
// straight after the last write, while errno still holds the cause.
struct error *stream_flush(FILE *stream, const char *name);

// What happens to a regular file that is already there.
enum output_mode {
	// It stays until the commit, which puts the whole new file in its
	// place.
	OUTPUT_REPLACE,
	OUTPUT_TRUNCATE, // It is emptied at once, and can be read as it grows.
	OUTPUT_APPEND,
};

// A file that is being written. In every mode, an existing file keeps its
// permissions, and a symbolic link stays a link. A device, a pipe, and an open
// descriptor such as /dev/stdout or /dev/fd/3 are written through, and are
// never emptied or replaced.
struct output_file {
	FILE *stream;
	char *name; // As the caller gave it, for messages.
	char *path; // With symbolic links followed.
	char *temporary_path; // NULL when written in place.
};

// Fails if the file could not be opened to truncate or append, as far as that
// can be told without creating or changing it.
struct error *output_file_check(const char *path);

struct error *output_file_open_as(const char *path, enum output_mode mode,
				  struct output_file *ret);
// The same with OUTPUT_REPLACE.
struct error *output_file_open(const char *path, struct output_file *ret);

// Both release `file`; discarding it afterwards does nothing, as AUTO() needs.
struct error *output_file_commit(struct output_file *file);
void output_file_discard(struct output_file *file);

#endif
