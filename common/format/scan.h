// common/format/scan.h: finding the chunks and records of a recording.
//
// The input is untrusted, and may still be growing.
#ifndef ERPROF_SCAN_H
#define ERPROF_SCAN_H

#include "common/safe/reader.h"
#include "common/safe/recording/layout.h"

// Copies the header and leaves `file` at the first chunk. False if this is no
// recording. The caller checks the version.
bool scan_header(struct reader *file, struct recording_header *ret);

struct chunk {
	enum chunk_kind kind;
	uint32_t image;
	struct bytes contents; // What follows the header.
};

// The next chunk of a file or of an unpacked frame; false at the end. A chunk
// that is cut short is given as far as it goes. Adds the bytes that are
// missing, or that it passes over (zeros aside), to `*damaged_bytes`.
bool scan_chunk(struct reader *file, struct chunk *ret,
		uint64_t *damaged_bytes);

enum scan_status {
	SCAN_RECORD,
	SCAN_END,
	SCAN_DAMAGED
};

// The next record of a chunk's contents. `*ret` still starts with the type.
// At SCAN_END, `contents->offset` is the size in use.
enum scan_status scan_record(struct reader *contents, uint64_t *type_ret,
			     struct bytes *ret);

#endif
