#include "analyzer/input/erprof/unpack.h"

#include "common/base/alloc.h"
#include "common/safe/recording/layout.h"

void unpacker_deinit(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->context);
	free(unpacker->buffer);
	*unpacker = (struct unpacker){ 0 };
}

bool unpack_chunk(struct unpacker *unpacker, struct bytes contents,
		  struct bytes *ret)
{
	struct reader r = reader_of(contents);
	struct packed_header header;
	if (!reader_copy(&r, &header, sizeof(header)) ||
	    header.unpacked_size > MAX_CHUNK_SIZE)
		return false;
	const uint8_t *frame = reader_take(&r, header.frame_size);
	if (!frame)
		return false;

	if (!unpacker->context)
		unpacker->context = ZSTD_createDCtx();
	if (!unpacker->context)
		xmalloc_failed(sizeof(*unpacker));
	if (header.unpacked_size > unpacker->capacity) {
		free(unpacker->buffer);
		unpacker->capacity = header.unpacked_size;
		unpacker->buffer = xmalloc(unpacker->capacity);
	}
	size_t size = ZSTD_decompressDCtx(unpacker->context, unpacker->buffer,
					  header.unpacked_size, frame,
					  header.frame_size);
	if (size != header.unpacked_size)
		return false;
	*ret = (struct bytes){ unpacker->buffer, size };
	return true;
}
