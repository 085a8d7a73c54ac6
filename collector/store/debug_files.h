// collector/store/debug_files.h: archiving what only DWARF leads to.
#ifndef ERPROF_DEBUG_FILES_H
#define ERPROF_DEBUG_FILES_H

#include <stdbool.h>

#include "common/base/error.h"

// Whether this binary names a debug file, a dwz file or .dwo files.
bool debug_files_are_separate(int fd);

// Has `analyze` do it, since that knows where to look. `mode` is the word
// after its -archive.
struct error *debug_files_archive(const char *experiment_path,
				  const char *mode);

#endif
