// common/format/archive_name.h: which binaries an archive holds, and as what.
#ifndef ERPROF_ARCHIVE_NAME_H
#define ERPROF_ARCHIVE_NAME_H

#include "common/safe/recording/meta.h"

// A new string: the build-id in hex, or else "SIZE-MTIME_NS-BASENAME".
char *archive_name_of(const struct mapping_record *mapping);

// Whether the file is the distribution's, and so not archived by default.
bool archive_is_system_path(const char *path);

#endif
