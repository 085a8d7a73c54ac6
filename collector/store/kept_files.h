// collector/store/kept_files.h: binaries that are saved while the program runs.
//
// The engines hand over each binary that samples need, since its path may lead
// elsewhere when the run ends. A thread copies it into the archive at once. A
// large or system binary that is still at its path is only held open, so that
// copying it does not disturb the run.
#ifndef ERPROF_KEPT_FILES_H
#define ERPROF_KEPT_FILES_H

#include "collector/engine/target/binary.h"
#include "common/base/error.h"

struct kept_files;

struct kept_files *kept_files_create(void);
void kept_files_destroy(struct kept_files *kept); // Accepts NULL.

struct binary_keeper kept_files_keeper(struct kept_files *kept);

// Names the experiment whose archive gets the copies. Call it before the
// keeper's use().
void kept_files_start(struct kept_files *kept, const char *experiment_path);

struct kept_summary {
	bool has_copied;
	bool has_separate_debug_files; // Some binary that was copied has them.
	struct error *failure; // The first.
};

// Both wait for the copies.
void kept_files_wait(struct kept_files *kept);
struct kept_summary kept_files_finish(struct kept_files *kept);

// Returns a descriptor of the mapping's binary, if one is held and the file has
// not been overwritten; or else -1. The caller must not close it.
int kept_files_find(const struct kept_files *kept,
		    const struct mapping_record *mapping);

#endif
