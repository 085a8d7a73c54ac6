// collector/engine/target/binary.h: telling whether a file is the one that was
// mapped.
#ifndef ERPROF_BINARY_H
#define ERPROF_BINARY_H

#include "collector/engine/binary_keeper.h"
#include "common/perf/kernel_record.h"
#include "common/safe/recording/meta.h"

struct binary_identity {
	uint8_t build_id[64];
	size_t build_id_size; // 0 if it has none.
	uint64_t file_size, file_mtime_ns;
	uint64_t device, inode;
	bool is_elf; // False too if the file could not be opened.
};

// Opens a regular file to read; -1 for anything else.
int binary_open(const char *path, struct binary_identity *identity_ret);

// Whether this is the file of a mapping record. It goes by the build-id, or
// else by the size and the time of modification.
bool binary_matches(const struct binary_identity *identity,
		    const struct mapping_record *mapping);

// Identifies what a process has mapped, looking through its own root. Sets at
// least the build-id if the kernel gave one.
void binary_find_mapped(pid_t pid, const struct kernel_mapping *mapping,
			const struct binary_keeper *keeper,
			struct binary_identity *ret);

// Our own vDSO, which is that of every native process.
struct bytes binary_vdso(struct binary_identity *identity_ret);

#endif
