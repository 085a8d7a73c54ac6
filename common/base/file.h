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

// A file that appears complete or not at all. A device or a pipe is written
// in place.
struct output_file {
	FILE *stream;
	char *path;
	char *temporary_path; // NULL when written in place.
};

struct error *output_file_open(const char *path, struct output_file *ret);

// Both release `file`; discarding it afterwards does nothing, as AUTO() needs.
struct error *output_file_commit(struct output_file *file);
void output_file_discard(struct output_file *file);

#endif
