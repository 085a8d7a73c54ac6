// analyzer/object/source.h: the source files that an object was built from.
#ifndef ERPROF_SOURCE_H
#define ERPROF_SOURCE_H

#include "analyzer/object/object.h"
#include "common/base/error.h"
#include "common/base/index_map.h"
#include "common/base/vector.h"

struct source_file {
	char *path; // Where it was found.
	char *text;
	VECTOR(const char *) lines; // Without their ends; line 1 is the first.
	bool is_newer; // Than the binary, so its lines may have moved.
};

// `path` is as in a location.
struct error *source_file_read(struct object *object, const char *path,
			       struct source_file *ret);
void source_file_deinit(struct source_file *file);

// Copies a source into an archive. One that cannot be found is passed over.
struct error *source_archive(struct object *object, const char *path,
			     struct archive_store *store);

// Whether it came with the system or a toolchain.
bool source_is_library(const struct object *object, const char *path);

// All zeros is empty.
struct line_numbers {
	VECTOR(uint32_t) numbers; // Unsorted, and repeated.
	struct index_map units_seen;
};

void line_numbers_deinit(struct line_numbers *lines);

// Adds the lines of `file` that have code in the compilation unit of an address
// that has been located.
void object_add_code_lines(struct object *object, uint64_t elf_addr,
			   const char *file, struct line_numbers *lines);

#endif
