// collector/store/archive.h: copies of the binaries, kept in the experiment.
#ifndef ERPROF_ARCHIVE_H
#define ERPROF_ARCHIVE_H

#include "collector/engine/target/binary.h"

enum archive_mode {
	ARCHIVE_NOTHING,
	// The user's binaries are copied whole. The system's get reduced
	// copies, with the exceptions that store_binary() lists.
	ARCHIVE_OWN,
	ARCHIVE_ALL,
	ARCHIVE_SOURCES, // All binaries, and the sources too.
};

struct archive;

// Call before the program starts: older JIT symbols are another process's.
struct archive *archive_create(enum archive_mode mode);
void archive_destroy(struct archive *archive); // Accepts NULL.

// Call once the experiment exists. Some binaries are copied during the run.
void archive_start(struct archive *archive, const char *whole_path);

// Call once the engines have ended, and before the experiment may be removed.
// A late copy could land in an old experiment that has been restored.
void archive_wait_for_copies(struct archive *archive);

// For binaries that their paths may not lead to in the end: one that is
// rebuilt while it runs, or one in a container.
struct binary_keeper archive_keeper(struct archive *archive);
void archive_keep_file(struct archive *archive, const char *path);

// Takes this process's JIT symbols from its own /tmp, whatever their age.
void archive_attach(struct archive *archive, pid_t pid);

// Notes what an image or mapping record needs archived; ignores others.
void archive_add(struct archive *archive, const struct meta_record *record);

// Notes the binaries of the processes that go on recording into this part.
void archive_add_survivors(struct archive *archive, const char *part_path);

// Copies each file once, however many ranks try. Binaries go to the whole
// experiment, and JIT symbols to our part, which may be the same. Failures
// become notes. Without stacks, nothing needs a reduced copy.
void archive_write(struct archive *archive, const char *whole_path,
		   const char *part_path, bool has_stacks);

#endif
