// common/safe/loaded_image.h: an ELF file rebuilt from a loaded object.
//
// This is the last resort for a binary whose file can no longer be opened. The
// result has the code, the unwind tables and the dynamic symbols. It has none
// of the writable segments, which hold the program's data. Async-signal-safe.
#ifndef ERPROF_LOADED_IMAGE_H
#define ERPROF_LOADED_IMAGE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MAX_LOADED_SEGMENTS = 64
};

struct loaded_image {
	// Copies from the process's memory, and returns how many bytes it
	// could.
	size_t (*read)(const struct loaded_image *image, uint64_t address,
		       void *ret, size_t size);
	int tid; // For the use of read().
	uint64_t bias;
	Elf64_Phdr segments[MAX_LOADED_SEGMENTS];
	size_t segment_count;
};

// Reads the program headers of the object whose ELF header is at `address`.
bool loaded_image_read_segments(struct loaded_image *image, uint64_t address);

// A hash of the read-only segments, or 0 if they cannot be read. An object
// without a build-id is recorded with this as its time of modification, and
// with a size of 0.
uint64_t loaded_image_stamp(const struct loaded_image *image);

// Returns a memfd that holds the rebuilt file, or -1.
int loaded_image_rebuild(const struct loaded_image *image);

// Whether the open file has the same bytes as the object's read-only segments.
// Only the first `limit` bytes of each are compared.
bool loaded_image_is_of_file(const struct loaded_image *image, int fd,
			     uint64_t limit);

#endif
