// analyzer/cli/session.h: one run of analyze: its inputs, and what was set.
#ifndef ERPROF_SESSION_H
#define ERPROF_SESSION_H

#include "analyzer/cli/command.h"
#include "common/base/file.h"

// A command with its arguments.
struct invocation {
	const struct command *command;
	char **args; // Owned, as freeargv() wants them.
	bool is_default; // From ~/.er.rc, so it may not suit this profile.
};

DEFINE_VECTOR(invocations, struct invocation);

void invocations_deinit(struct invocations *calls);

struct session {
	struct analysis analysis;
	VECTOR(char *) inputs;
	// Every script that has been named so far. No output may replace one.
	VECTOR(char *) scripts;
	// The settings to run again each time that a profile is loaded.
	struct invocations settings;
	// The same for addpath, setpath and pathmap, which must be applied
	// before the loading.
	struct invocations path_settings;
	struct distributor *distributor; // Optional: shares out the loading.
	struct output_file report_file; // Open while -outfile is in force.
	// Each -outfile and -appendfile that waits for the inputs to load; see
	// files.h.
	struct invocations pending_redirects;
	unsigned script_depth;
	bool has_quit;
	int status; // Of the last failure that did not end the session.
};

void session_init(struct session *session);
// Frees the inputs, the profile and the recorded calls.
void session_deinit(struct session *session);

// Loads the inputs, unless they are loaded.
struct error *session_load(struct session *session);

struct error *session_run(struct session *session,
			  const struct command *command, char **args);

// Keeps a command from ~/.er.rc until there is a profile to run it on.
void session_add_default(struct session *session, const struct command *command,
			 char **args);

typedef struct error *control_fn(struct session *session,
				 const struct command *command, char **args);

// session.c
control_fn control_open_exp, control_add_exp, control_drop_exp;
control_fn control_paths;

enum path_command {
	PATHS_SET,
	PATHS_ADD,
	PATHS_MAP
};

// control.c
control_fn control_select;
control_fn control_help, control_version, control_quit;

// script.c
control_fn control_script;

#endif
