// analyzer/cli/arguments.h: doing what a command line says.
#ifndef ERPROF_ARGUMENTS_H
#define ERPROF_ARGUMENTS_H

#include "analyzer/cli/session.h"

// `words` is argv without the program's name. Reports any error, and returns
// the exit status.
int run_arguments(struct session *session, char **words);

// Runs the commands and loads the inputs, without defaults or standard input.
struct error *load_arguments(struct session *session, char **words);

#endif
