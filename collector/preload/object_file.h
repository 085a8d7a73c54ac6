// collector/preload/object_file.h: the file that a loaded object came from.
//
// Async-signal-safe.
#ifndef ERPROF_OBJECT_FILE_H
#define ERPROF_OBJECT_FILE_H

#include <limits.h>

#include "common/safe/loaded_image.h"
#include "common/safe/recording/meta.h"

struct object_file {
	struct loaded_image image;
	bool is_program;
	char path[PATH_MAX];
	// What /proc/self/map_files calls the file, without " (deleted)". It is
	// empty if /proc does not say.
	char kernel_path[PATH_MAX];
	bool has_asked_kernel, is_deleted;
};

// Sets file->path. `name` is the loader's name for the object.
void object_file_find_path(struct object_file *file, const char *name);

// Gives `collect` the file, or else what memory has of it, unless some process
// has done so. A mapping without a build-id gets its size and time.
void object_file_keep(struct object_file *file, const char *name,
		      struct mapping_record *mapping);

#endif
