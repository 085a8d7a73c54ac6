#include "analyzer/input/erprof/integrity.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/checksums.h"

// The most bytes that are checksummed for one experiment. A list that `collect`
// wrote covers far less, apart from the archive; the limit keeps a damaged list
// from making us read for ever.
enum {
	MAX_CHECKED_SIZE = 1 << 30
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool has_changed(int dir_fd, const char *name,
			const struct checksum *checksum)
{
	AUTO(file_unmap) struct bytes file = { 0 };
	struct error *err = file_map(dir_fd, name, &file);
	// A file that cannot be opened is not called changed. The code that
	// goes on to read it reports the real cause.
	bool changed = !err && !checksum_matches(checksum, file);
	error_destroy(err);
	return changed;
}

struct changed_files integrity_check(struct experiment *experiment, int dir_fd)
{
	struct changed_files changed = { 0 };
	AUTO(file_unmap) struct bytes list = checksums_map(experiment->path);
	struct reader r = reader_of(list);
	AUTO_FREE char *first_missing = NULL;
	size_t missing_count = 0;
	uint64_t budget = MAX_CHECKED_SIZE;
	struct checksum line;
	for (int status;
	     (status = checksums_next(&r, &line)) != CHECKSUM_END;) {
		if (status == CHECKSUM_DAMAGED_LINE) {
			notes_add(&experiment->notes,
				  "The list of checksums is damaged, so some "
				  "files were not checked.");
			continue;
		}
		AUTO_FREE char *name =
			xstrndup((const char *)line.name.data, line.name.size);
		// A name with a slash is in the archive. Those files can be
		// large, so they are checked only when they are used.
		if (faccessat(dir_fd, name, F_OK, 0) < 0 && errno == ENOENT) {
			if (!missing_count++)
				first_missing = TAKE(name);
		} else if (!strchr(name, '/') && line.size <= budget) {
			budget -= line.size;
			if (has_changed(dir_fd, name, &line))
				vector_push(&changed, TAKE(name));
		}
	}
	if (missing_count == 1)
		notes_add(&experiment->notes,
			  "The experiment's file %s is missing, and was "
			  "skipped.",
			  first_missing);
	else if (missing_count)
		notes_add(&experiment->notes,
			  "%zu of the experiment's files, such as %s, are "
			  "missing, and were skipped.",
			  missing_count, first_missing);
	vector_sort(&changed, compare_names);
	return changed;
}

bool changed_files_have(const struct changed_files *files, const char *name)
{
	return files->count && bsearch(&name, files->items, files->count,
				       sizeof(*files->items), compare_names);
}

void changed_files_deinit(struct changed_files *files)
{
	vector_for_each(name, files)
		free(*name);
	vector_deinit(files);
}
