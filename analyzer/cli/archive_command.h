// analyzer/cli/archive_command.h: -archive, which makes experiments
// portable.
#ifndef ERPROF_ARCHIVE_COMMAND_H
#define ERPROF_ARCHIVE_COMMAND_H

#include "analyzer/views/analysis.h"

// The optional argument is "on", "ldobjects" or "src", as for collect -a; or
// "system", which only makes the reduced copies of the system's binaries.
struct error *command_archive(struct analysis *analysis, char **args);

#endif
