// analyzer/input/erprof/integrity.h: which files of an experiment's directory
// are not as `collect` left them.
#ifndef ERPROF_INTEGRITY_H
#define ERPROF_INTEGRITY_H

#include "analyzer/input/experiment.h"

DEFINE_VECTOR(changed_files, char *); // Their names, sorted.

// Returns the files that fail their checksums, and adds a note about any that
// are missing. Files in the archive are checked later, when they are used.
struct changed_files integrity_check(struct experiment *experiment, int dir_fd);

bool changed_files_have(const struct changed_files *files, const char *name);
void changed_files_deinit(struct changed_files *files);

#endif
