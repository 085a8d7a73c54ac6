// common/format/checksums.h: detecting damage to an experiment's files.
//
// The file CHECKSUMS_NAME of an experiment has the size and CRC-32 of the start
// of other files; doc/reference/experiment-format.md has its lines. A file that
// has no line is not checked.
#ifndef ERPROF_CHECKSUMS_H
#define ERPROF_CHECKSUMS_H

#include "common/safe/reader.h"

#define CHECKSUMS_NAME "checksums"

// Lists the manifest, the counts and the recordings as they are now. Whatever
// cannot be listed, as on a full disk, goes unchecked.
void checksums_seal(const char *experiment_path);

// The same for one file of an experiment's archive.
void checksums_add_archived(const char *path);

// False only for a file of an archive that differs from its line.
bool checksums_accept_archived(const char *path, struct bytes contents);

struct checksum {
	struct bytes name; // From the experiment's directory.
	uint64_t size;
	uint32_t crc;
};

enum checksum_status {
	CHECKSUM_FOUND,
	CHECKSUM_DAMAGED_LINE,
	CHECKSUM_END,
};

// Empty if the experiment has no checksums. For file_unmap().
struct bytes checksums_map(const char *experiment_path);
enum checksum_status checksums_next(struct reader *list, struct checksum *ret);
bool checksum_matches(const struct checksum *checksum, struct bytes contents);

#endif
