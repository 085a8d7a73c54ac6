// analyzer/cli/input_guard.h: keeping analyze from writing over its own inputs.
#ifndef ERPROF_CLI_INPUT_GUARD_H
#define ERPROF_CLI_INPUT_GUARD_H

#include "analyzer/cli/session.h"

// Fails if writing to `path` would change an input: one of an experiment's own
// files, a group file, or a file such as perf.data. That includes inputs which
// the session has not been given, since a later command may name them.
//
// Once the profile is loaded, the files of its inputs are also compared by
// device and inode, so that no link gets past.
struct error *refuse_input_as_output(const struct session *session,
				     const char *path);

// Makes a script one of those inputs. "-" is standard input.
void guard_script(struct session *session, const char *path);

#endif
