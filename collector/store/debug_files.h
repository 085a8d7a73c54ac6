// collector/store/debug_files.h: the part of archiving that analyze does.
#ifndef ERPROF_DEBUG_FILES_H
#define ERPROF_DEBUG_FILES_H

#include <stdbool.h>

#include "common/base/error.h"

// Whether this binary names a debug file, a dwz file or .dwo files.
bool debug_files_are_separate(int fd);

// Runs `analyze -archive MODE` on the experiment. Finding debug files and
// sources takes a reader of DWARF, and making reduced copies takes an unwinder.
// Only analyze has those.
struct error *debug_files_archive(const char *experiment_path,
				  const char *mode);

#endif
