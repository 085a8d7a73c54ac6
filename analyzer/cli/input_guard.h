// analyzer/cli/input_guard.h: keeping analyze from writing over its own inputs.
#ifndef ERPROF_CLI_INPUT_GUARD_H
#define ERPROF_CLI_INPUT_GUARD_H

#include "analyzer/cli/session.h"

// Fails if writing to `path` would change an input: an experiment or anything
// in it, a group file, a member of a group, or a file such as perf.data. Files
// are compared by device and inode, so no link or other spelling gets past.
// The profile must be loaded, since only then are a group's members known.
struct error *refuse_input_as_output(const struct session *session,
				     const char *path);

#endif
