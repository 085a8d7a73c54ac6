#include "analyzer/experiment/group.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/file.h"

#define GROUP_HEADING "#analyzer experiment group"

enum {
	MAX_GROUP_FILE_SIZE = 16 << 20
};

static bool is_group_file(const char *path)
{
	AUTO(file_unmap) struct bytes file = { 0 };
	error_destroy(file_map(AT_FDCWD, path, &file));
	return file.size >= strlen(GROUP_HEADING) &&
	       memcmp(file.data, GROUP_HEADING, strlen(GROUP_HEADING)) == 0;
}

static struct error *append(const char *path, struct experiments *list)
{
	struct experiment *experiment;
	struct error *err = experiment_open(path, &experiment);
	if (!err)
		vector_push(list, experiment);
	return err;
}

// A relative path starts at the group file, so that the two can move together;
// gprofng's start at the current directory.
static struct error *append_member(const char *group_path, const char *member,
				   struct experiments *list)
{
	int folder_length = lbasename(group_path) - group_path;
	AUTO_FREE char *beside =
		xasprintf("%.*s%s", folder_length, group_path, member);
	bool is_beside = member[0] != '/' && access(beside, F_OK) == 0;
	return append(is_beside ? beside : member, list);
}

struct error *experiments_open(const char *path, struct experiments *list)
{
	if (!is_group_file(path))
		return append(path, list);

	AUTO_FREE char *text = NULL;
	struct error *err =
		file_read(AT_FDCWD, path, MAX_GROUP_FILE_SIZE, &text, NULL);
	if (err)
		return err;

	size_t count_before = list->count;
	for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
		if (*line && *line != '#')
			err = append_member(path, line, list);
		if (err)
			return error_wrap(err, "%s", path);
	}
	if (list->count == count_before)
		return error_new("%s: the group lists no experiment; add one "
				 "with 'collect -g'",
				 path);
	return NULL;
}
