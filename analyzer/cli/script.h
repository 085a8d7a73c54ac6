// analyzer/cli/script.h: commands as lines of text.
#ifndef ERPROF_SCRIPT_H
#define ERPROF_SCRIPT_H

#include "analyzer/cli/session.h"

// An empty line or a comment gives no command. The caller frees `ret->args`,
// also on failure, when `ret->command` is set if it was recognised.
struct error *parse_line(const char *line, struct invocation *ret);

// Runs a line. Where `name` (optional) is given, errors say where they are.
// Returns false if what follows must not run unattended.
bool run_line(struct session *session, const char *line, const char *name,
	      size_t number);

// Reports errors and goes on, as gprofng does, but fails where it has to stop.
struct error *run_script(struct session *session, FILE *in, const char *name);

// Reads ~/.er.rc, if there is one. A file in the current directory is never
// read: it may be anybody's.
void read_defaults(struct session *session);

#endif
