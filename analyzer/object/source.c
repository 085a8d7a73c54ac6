#include "analyzer/object/source.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "analyzer/object/internal.h"
#include "common/base/file.h"
#include "common/format/archive_name.h"

enum {
	MAX_SOURCE_SIZE = 256 << 20
};

static void split_lines(struct source_file *file, size_t size)
{
	char *end = file->text + size;
	for (char *line = file->text; line < end;) {
		char *line_end = memchr(line, '\n', end - line) ?: end;
		*line_end = '\0';
		if (line_end > line && line_end[-1] == '\r')
			line_end[-1] = '\0';
		vector_push(&file->lines, line);
		line = line_end + 1;
	}
}

// Returns whether the source seems to have been edited after the binary was
// built. The time of a file from a package, or from debuginfod's cache (whose
// names start with "source#"), says only when it arrived, so those never count.
static bool is_newer(const struct object *object, const char *path,
		     const char *found)
{
	uint64_t built_ns = object->identity.mtime_ns;
	if (!built_ns && object->binary)
		built_ns = object->binary->mtime_ns;
	struct stat status;
	return built_ns && !source_is_library(object, path) &&
	       !strstr(found, "/source#") && stat(found, &status) == 0 &&
	       status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec >
		       built_ns;
}

struct error *source_file_read(struct object *object, const char *path,
			       struct source_file *ret)
{
	AUTO_FREE char *found =
		search_source(object->paths, &object->identity, path);
	if (!found)
		return error_new(
			"source file %s was not found; give its folder with "
			"-addpath, or use -pathmap OLD NEW",
			path);
	AUTO(file_unmap) struct bytes bytes = { 0 };
	struct error *err =
		file_map_at_most(AT_FDCWD, found, MAX_SOURCE_SIZE, &bytes);
	if (err)
		return err;

	*ret = (struct source_file){
		.text = xmemdup(bytes.data ?: (const void *)"", bytes.size,
				bytes.size + 1),
		.is_newer = is_newer(object, path, found),
	};
	ret->path = TAKE(found);
	split_lines(ret, bytes.size);
	return NULL;
}

void source_file_deinit(struct source_file *file)
{
	vector_deinit(&file->lines);
	free(file->text);
	free(file->path);
	*file = (struct source_file){ 0 };
}

struct error *source_archive(struct object *object, const char *path,
			     struct archive_store *store)
{
	AUTO_FREE char *found =
		search_source(object->paths, &object->identity, path);
	AUTO_FREE char *name = archive_name_of_source(&object->identity, path);
	return found ? archive_store_add_file(store, name, found) : NULL;
}

static bool is_library_path(const char *path)
{
	static const char *const patterns[] = {
		"/usr/include/*",  "/usr/local/include/*", "/usr/*-linux-gnu/*",
		"/usr/local/go/*", "*/include/c++/*",	   "/rustc/*",
		"/rust/deps/*",	   "*/.cargo/registry/*",  "*/.rustup/*",
		"*/go/pkg/mod/*",
	};
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (fnmatch(patterns[i], path, 0) == 0)
			return true;
	}
	return archive_is_system_path(path);
}

bool source_is_library(const struct object *object, const char *path)
{
	return archive_is_system_path(object_path(object)) ||
	       is_library_path(path);
}

void line_numbers_deinit(struct line_numbers *lines)
{
	vector_deinit(&lines->numbers);
	index_map_deinit(&lines->units_seen);
}
