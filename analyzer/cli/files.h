// analyzer/cli/files.h: the one place where analyze opens a file that the user
// named for its output, whether for reports or for an export.
//
// No file is opened until the inputs have loaded, and none that is an input.
#ifndef ERPROF_CLI_FILES_H
#define ERPROF_CLI_FILES_H

#include "analyzer/cli/session.h"

// -outfile and -appendfile; the row's `variant` is an enum output_mode.
control_fn control_redirect;
control_fn control_export;

// Carries out, in order, each -outfile and -appendfile that came before the
// inputs were loaded. The inputs, if there are any, must be loaded.
struct error *run_pending_redirects(struct session *session);

// Sends reports to standard output again.
struct error *close_report_file(struct session *session);

#endif
