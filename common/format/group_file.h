// common/format/group_file.h: reading a group file, which lists experiments.
// `collect` and `analyze` both read it with this, so they cannot disagree.
#ifndef ERPROF_GROUP_FILE_H
#define ERPROF_GROUP_FILE_H

#include "common/base/error.h"
#include "common/base/vector.h"
#include "common/safe/reader.h"

// The paths of a group's experiments, as they can be opened from here.
DEFINE_VECTOR(group_members, char *);

void group_members_deinit(struct group_members *members);

// Whether the first line that is not empty is a group's heading.
bool group_file_recognizes(struct bytes head);

// Appends the members. It does not check the heading, or that they exist.
struct error *group_file_read(const char *path, struct group_members *members);

#endif
