// analyzer/input/erprof/unpack.h: the chunks inside a packed chunk.
#ifndef ERPROF_UNPACK_H
#define ERPROF_UNPACK_H

#include <zstd.h>

#include "common/safe/reader.h"

// All zeros is an unpacker that is ready for use.
struct unpacker {
	ZSTD_DCtx *context;
	uint8_t *buffer;
	size_t capacity;
};

void unpacker_deinit(struct unpacker *unpacker);

// `contents` are those of a CHUNK_PACKED. The result is valid until the next
// call. False if the frame is cut or fails its checksum.
bool unpack_chunk(struct unpacker *unpacker, struct bytes contents,
		  struct bytes *ret);

#endif
