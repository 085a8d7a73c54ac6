// collector/store/debug_files.h: archiving debug files and sources.
#ifndef ERPROF_DEBUG_FILES_H
#define ERPROF_DEBUG_FILES_H

#include <stdbool.h>

#include "common/base/error.h"

// Whether this binary names a debug file, a dwz file or .dwo files.
bool debug_files_are_separate(int fd);

// Runs `analyze -archive MODE` on the experiment. Finding these files takes a
// reader of DWARF, which only analyze has.
struct error *debug_files_archive(const char *experiment_path,
				  const char *mode);

#endif
