// common/format/archive_name.h: what the files of an archive are called.
//
// Every name that is returned is a new string.
#ifndef ERPROF_ARCHIVE_NAME_H
#define ERPROF_ARCHIVE_NAME_H

#include "common/safe/recording/meta.h"

// The lines of /proc/kallsyms for the functions that were sampled.
#define ARCHIVE_KERNEL_SYMBOLS "kallsyms"

// What the collector recorded of a binary. Zero or empty means not recorded.
struct file_identity {
	const char *path;
	struct bytes build_id;
	uint64_t size, mtime_ns;
};

// The result borrows from `mapping`.
struct file_identity file_identity_of(const struct mapping_record *mapping);

// The build-id in hex, or else "SIZE-MTIME_NS-BASENAME".
char *archive_name_of_binary(const struct file_identity *binary);

// The names of what belongs to a binary start with the binary's own.
char *archive_name_of_debug_file(const struct file_identity *binary);
char *archive_name_of_source(const struct file_identity *binary,
			     const char *source_path);

// A reduced copy is called "WHOLE_NAME.reduced-CRC". The CRC of the contents
// keeps apart the copies that different ranks make of one file.
#define ARCHIVE_REDUCED_MARK ".reduced-"
char *archive_name_of_reduced(const char *whole_name, struct bytes contents);

// "perf-PID.map", which is also what a JIT compiler calls it in /tmp.
char *archive_name_of_jit_map(uint64_t pid);

// Whether the file is the distribution's, and so normally gets just a reduced
// copy.
bool archive_is_system_path(const char *path);

#endif
