// collector/engine/target/binary.h: telling whether a file is the one that was
// mapped.
#ifndef ERPROF_BINARY_H
#define ERPROF_BINARY_H

#include "collector/engine/binary_keeper.h"
#include "common/perf/kernel_record.h"
#include "common/safe/loaded_image.h"
#include "common/safe/recording/meta.h"

struct binary_identity {
	uint8_t build_id[64];
	size_t build_id_size; // 0 if it has none.
	uint64_t file_size, file_mtime_ns;
	uint64_t device, inode;
	bool is_elf; // False too if the file could not be opened.
	bool is_rebuilt; // From memory, by loaded_image_rebuild().
};

// Opens a regular file to read; -1 for anything else.
int binary_open(const char *path, struct binary_identity *identity_ret);

// The same for a file that is open already, even if only with O_PATH.
int binary_reopen(int fd, struct binary_identity *identity_ret);

// `stamp` matters only if the binary has no build-id.
void binary_mark_as_rebuilt(struct binary_identity *identity, uint64_t stamp);

// Gives a binary that only memory has its build-id, or else its stamp.
void binary_identify_loaded(const struct loaded_image *image,
			    struct binary_identity *identity);

// The fields of a mapping record that say which file it is. They borrow from
// the arguments.
struct mapping_record binary_describe(const struct binary_identity *identity,
				      const char *path);

// Whether `path`, as `collect` sees the file system, leads to this file.
bool binary_is_at(const char *path, const struct binary_identity *identity);

// Whether this is the file of a mapping record. It goes by the build-id, or
// else by the size and the time of modification.
bool binary_matches(const struct binary_identity *identity,
		    const struct mapping_record *mapping);

// Opens what a thread has mapped, looking through its own root, or its parent's
// if it has ended. If that fails it returns -1, and the identity has only what
// the kernel said.
int binary_open_mapped(pid_t tid, pid_t parent_pid,
		       const struct kernel_mapping *mapping,
		       struct binary_identity *identity_ret);

// Given that `part` maps a part of the open binary, finds the piece of its code
// that was loaded within `range`.
bool binary_find_code(int fd, const struct kernel_mapping *part,
		      const struct kernel_mapping *range,
		      struct kernel_mapping *ret);

// Our own vDSO, which is that of every native process.
struct bytes binary_vdso(struct binary_identity *identity_ret);

#endif
