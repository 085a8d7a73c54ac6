// collector/store/replacement.h: removing an experiment, and nothing else.
#ifndef ERPROF_REPLACEMENT_H
#define ERPROF_REPLACEMENT_H

#include "common/base/error.h"

// Fails if `dir_fd` is no experiment, or is one that a `collect` is writing.
// Otherwise it stays locked.
struct error *replacement_check(int dir_fd, const char *name);

// Removes `name`, if it exists and passes that check, or is an empty directory.
struct error *replacement_clear(const char *name);

// Removes a directory with all in it, without that check. It follows no link,
// and enters no other file system.
int remove_tree(const char *path);

#endif
