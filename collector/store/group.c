#include "collector/store/group.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/line_reader.h"
#include "common/format/group_file.h"
#include "common/safe/affix.h"
#include "common/safe/recording/layout.h"

// Returns the path to list, as a new string. It is relative if the experiment
// is below the group's directory, so that the two can be moved together. A
// group that is a link can be read from two directories, so its paths are
// absolute.
static char *member_name(const char *group, const char *experiment)
{
	AUTO_FREE char *copy = xstrdup(group);
	AUTO_FREE char *folder = lrealpath(dirname(copy));
	struct stat st;
	bool is_link = lstat(group, &st) == 0 && S_ISLNK(st.st_mode);
	if (is_link || !starts_with(experiment, folder) ||
	    experiment[strlen(folder)] != '/')
		return xstrdup(experiment);
	// Some first characters would be read as a comment or as indentation.
	const char *name = experiment + strlen(folder) + 1;
	bool is_plain =
		!strchr("#" BLANKS, *name) && !byte_order_mark_length(name);
	return concat(is_plain ? "" : "./", name, NULL);
}

// Reads the members of a group that exists. An empty file is an empty group.
static struct error *read_members(const char *group,
				  struct group_members *members)
{
	AUTO(file_unmap) struct bytes text = { 0 };
	struct error *err = file_map(AT_FDCWD, group, &text);
	if (err || !text.size)
		return err;
	if (group_file_recognizes(text))
		return group_file_read(group, members);
	err = refuse_utf16(text);
	return err ? error_wrap(err, "cannot add to %s", group)
		   : error_new("%s is not a group of experiments; choose "
			       "another name",
			       group);
}

struct error *group_check(const char *group, const char *experiment)
{
	AUTO_FREE char *name = member_name(group, experiment);
	if (strpbrk(name, "\r\n"))
		return error_new("a group cannot list a path that has a line "
				 "break; choose another name");
	struct error *err = output_file_check(group);
	if (err || access(group, F_OK) < 0)
		return err;
	AUTO(group_members_deinit) struct group_members members = { 0 };
	return read_members(group, &members);
}

// An experiment that was listed twice, under any spelling, would count twice.
static bool is_listed(const struct group_members *members,
		      const char *experiment)
{
	vector_for_each(member, members) {
		AUTO_FREE char *path = lrealpath(*member);
		if (strcmp(path, experiment) == 0)
			return true;
	}
	return false;
}

// Appends all of the text or none, since half a path would make the whole group
// unreadable.
static struct error *append(int fd, off_t old_size, const char *text,
			    const char *group)
{
	for (ssize_t count; *text; text += count) {
		count = write(fd, text, strlen(text));
		if (count >= 0)
			continue;
		struct error *err =
			error_from_errno(errno, "cannot write %s", group);
		return ftruncate(fd, old_size) == 0
			       ? err
			       : error_wrap(err, "its last line may be cut");
	}
	return NULL;
}

struct error *group_add(const char *group, const char *experiment)
{
	AUTO(close_fd)
	int fd = open(group, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd < 0)
		return error_from_errno(errno, "cannot write %s", group);
	flock(fd, LOCK_EX);

	AUTO(group_members_deinit) struct group_members members = { 0 };
	struct error *err = read_members(group, &members);
	if (err || is_listed(&members, experiment))
		return err;
	off_t size = lseek(fd, 0, SEEK_END);
	char last = '\n';
	if (size < 0 || (size && pread(fd, &last, 1, size - 1) < 0))
		return error_from_errno(errno, "cannot read %s", group);
	AUTO_FREE char *name = member_name(group, experiment);
	AUTO_FREE char *text =
		concat(size ? "" : GROUP_HEADING "\n", last == '\n' ? "" : "\n",
		       name, "\n", NULL);
	return append(fd, size, text, group);
}
