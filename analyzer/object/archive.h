// analyzer/object/archive.h: copying what an experiment needs into it.
//
// What the archive has already is left alone.
#ifndef ERPROF_OBJECT_ARCHIVE_H
#define ERPROF_OBJECT_ARCHIVE_H

#include "analyzer/object/object.h"
#include "common/base/error.h"

struct archive {
	const char *folder;
	size_t copied_files;
	uint64_t copied_bytes;
};

struct error *archive_prepare(const struct archive *archive);

// The binary and those of its debug files that have been used so far.
struct error *archive_add_object(struct archive *archive,
				 struct object *object);

// `path` is as in a location. A source that cannot be found is passed over.
struct error *archive_add_source(struct archive *archive, struct object *object,
				 const char *path);

#endif
