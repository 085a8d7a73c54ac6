#include "analyzer/object/copies.h"

#include <fcntl.h>

#include "analyzer/object/internal.h"
#include "common/base/file.h"
#include "common/format/checksums.h"

struct damaged_copies *damaged_copies_create(void)
{
	struct damaged_copies *damaged = XCNEW(struct damaged_copies);
	pthread_mutex_init(&damaged->lock, NULL);
	return damaged;
}

void damaged_copies_destroy(struct damaged_copies *damaged)
{
	if (!damaged)
		return;
	vector_for_each(path, &damaged->paths)
		free(*path);
	vector_deinit(&damaged->paths);
	free(damaged);
}

bool copy_is_sound(struct damaged_copies *damaged, const char *path)
{
	if (!strstr(path, "/" ARCHIVE_NAME "/"))
		return true;
	AUTO(file_unmap) struct bytes contents = { 0 };
	struct error *err = file_map(AT_FDCWD, path, &contents);
	bool is_sound = err || checksums_accept_archived(path, contents);
	error_destroy(err);
	if (is_sound)
		return true;
	LOCK_SCOPE(&damaged->lock);
	vector_push(&damaged->paths, xstrdup(path));
	return false;
}

const char *damaged_copy_at(struct damaged_copies *damaged, size_t index)
{
	LOCK_SCOPE(&damaged->lock);
	return index < damaged->paths.count ? damaged->paths.items[index]
					    : NULL;
}
