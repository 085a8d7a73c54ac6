#include "common/format/group_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/line_reader.h"
#include "common/safe/recording/layout.h"

enum {
	MAX_HEAD_SIZE = 4096, // The heading must end within this.
	MAX_GROUP_FILE_SIZE = 16 << 20,
};

void group_members_deinit(struct group_members *members)
{
	vector_for_each(member, members)
		free(*member);
	vector_deinit(members);
}

bool group_file_recognizes(struct bytes head)
{
	if (!head.size)
		return false;
	size_t size = MIN(head.size, MAX_HEAD_SIZE);
	AUTO_FREE char *text = xmemdup(head.data, size, size + 1);
	AUTO(line_reader_deinit)
	struct line_reader lines = line_reader_of_text(text, strlen(text));
	const char *line;
	do
		line = line_reader_next(&lines);
	while (line && !*line);
	// A space in the format of sscanf() matches any blanks.
	int length = 0;
	return line && sscanf(line, " " GROUP_HEADING "%n", &length) == 0 &&
	       length;
}

// A relative path is looked for beside the group file first, so that a group
// can be moved together with its members. Failing that, it is relative to the
// current directory, as in gprofng's group files.
static char *find_member(const char *group_path, const char *member)
{
	int folder_length = (int)(lbasename(group_path) - group_path);
	AUTO_FREE char *beside =
		xasprintf("%.*s%s", folder_length, group_path, member);
	bool is_beside = member[0] != '/' && access(beside, F_OK) == 0;
	return is_beside ? TAKE(beside) : xstrdup(member);
}

struct error *group_file_read(const char *path, struct group_members *members)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	struct error *err =
		file_read(AT_FDCWD, path, MAX_GROUP_FILE_SIZE, &text, &size);
	if (err)
		return err;
	AUTO(line_reader_deinit)
	struct line_reader lines = line_reader_of_text(text, size);
	for (const char *line; (line = line_reader_next(&lines));) {
		const char *name = line + strspn(line, BLANKS);
		if (!*name || *name == '#')
			continue;
		// Blanks at the start are indentation, unless an experiment's
		// name really starts with them.
		AUTO_FREE char *member = find_member(path, line);
		vector_push(members, name == line || access(member, F_OK) == 0
					     ? TAKE(member)
					     : find_member(path, name));
	}
	return line_reader_failure(&lines, path);
}
