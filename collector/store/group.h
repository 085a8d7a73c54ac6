// collector/store/group.h: adding an experiment to a group file, for -g.
#ifndef ERPROF_STORE_GROUP_H
#define ERPROF_STORE_GROUP_H

#include "common/base/error.h"

// Fails if group_add() would, as far as that can be told without writing.
// `experiment` is an absolute path.
struct error *group_check(const char *group, const char *experiment);

// Creates the group if need be, and adds the experiment unless it is listed.
// Several processes may do so at once. A failure leaves the group as it was.
struct error *group_add(const char *group, const char *experiment);

#endif
