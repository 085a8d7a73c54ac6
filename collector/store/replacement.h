// collector/store/replacement.h: removing an experiment, and nothing else.
//
// -O removes in two steps, so that the old experiment survives if the new
// program cannot start. NAME is first set aside as ".NAME.replaced", and later
// either discarded or restored.
#ifndef ERPROF_REPLACEMENT_H
#define ERPROF_REPLACEMENT_H

#include <stdbool.h>

#include "common/base/error.h"

// Fails if `dir_fd` is no experiment, or is one that a `collect` is writing.
// Otherwise it stays locked.
struct error *replacement_check(int dir_fd, const char *name);

// Sets `name` aside, if it exists and passes that check. An empty directory is
// just removed.
struct error *replacement_clear(const char *name);

// Sets `name` aside without that check.
struct error *replacement_set_aside(const char *name);

// These three take the name that the experiment had. Several processes may call
// them at once, and the last two do nothing if nothing is set aside.
bool replacement_is_pending(const char *name);
struct error *replacement_discard(const char *name);
struct error *replacement_restore(const char *name);

// Removes a directory with all in it, without that check. It follows no link,
// and enters no other file system.
int remove_tree(const char *path);

// The same, but it renames the directory first, so that nobody finds a part of
// it under its name. It is no error if the directory is not there.
struct error *remove_tree_atomically(const char *path);

#endif
