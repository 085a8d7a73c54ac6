#include "collector/store/frame_writer.h"

#include <zstd.h>

#include "common/base/buffer.h"
#include "common/format/sample_columns.h"

enum {
	// A frame is large enough to compress well, and small enough that the
	// threads of `analyze` can share a recording's frames among them.
	FRAME_SIZE = 512 << 10,
	// Fewer bytes of samples than this compress no better in columns.
	LEAST_COLUMNS_SIZE = 2 << 10,
	COMPRESSION_LEVEL = 3,
	// More than zstd adds to a part that it cannot compress.
	BLOCK_OVERHEAD = 16,
};

struct frame_writer {
	ZSTD_CCtx *compressor;
	struct sample_columns *columns;
	VECTOR(struct chunk) chunks; // Of the next frame.
	size_t chunks_size; // The size of those chunks, with their headers.
	struct buffer plain, packed;
};

struct frame_writer *frame_writer_create(void)
{
	struct frame_writer *writer = XCNEW(struct frame_writer);
	writer->columns = sample_columns_create();
	writer->compressor = ZSTD_createCCtx();
	if (!writer->compressor)
		xmalloc_failed(0);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel,
			       COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
	return writer;
}

void frame_writer_destroy(struct frame_writer *writer)
{
	ZSTD_freeCCtx(writer->compressor);
	sample_columns_destroy(writer->columns);
	vector_deinit(&writer->chunks);
	vector_deinit(&writer->plain);
	vector_deinit(&writer->packed);
	free(writer);
}

// Compresses the parts into one zstd frame, and writes that as a chunk. Each
// part ends a zstd block, so that it gets entropy tables that suit its own
// contents.
static bool write_frame(struct frame_writer *writer, enum chunk_kind kind,
			const struct bytes *parts, size_t count, FILE *out)
{
	size_t size = 0;
	for (size_t i = 0; i < count; i++)
		size += parts[i].size;
	size_t bound = ZSTD_compressBound(size) + count * BLOCK_OVERHEAD;
	vector_reserve(&writer->packed, bound + RECORD_ALIGNMENT);
	ZSTD_outBuffer frame = { writer->packed.items, bound, 0 };
	ZSTD_CCtx_reset(writer->compressor, ZSTD_reset_session_only);
	ZSTD_CCtx_setPledgedSrcSize(writer->compressor, size);
	for (size_t i = 0; i < count; i++) {
		ZSTD_inBuffer part = { parts[i].data, parts[i].size, 0 };
		if (ZSTD_compressStream2(writer->compressor, &frame, &part,
					 i + 1 < count ? ZSTD_e_flush
						       : ZSTD_e_end))
			return false;
	}

	size_t padded_size = ALIGN_UP(frame.pos, RECORD_ALIGNMENT);
	memset(writer->packed.items + frame.pos, 0, padded_size - frame.pos);
	struct {
		struct chunk_header chunk;
		struct packed_header frame;
	} headers = {
		{ CHUNK_MAGIC, sizeof(headers) + padded_size, CHUNK_PACKED,
		  kind },
		{ frame.pos, size },
	};
	fwrite(&headers, sizeof(headers), 1, out);
	fwrite(writer->packed.items, padded_size, 1, out);
	return true;
}

static struct bytes join_chunks(struct frame_writer *writer)
{
	vector_reserve(&writer->plain, writer->chunks_size);
	uint8_t *end = writer->plain.items;
	vector_for_each(chunk, &writer->chunks) {
		struct chunk_header header = { CHUNK_MAGIC,
					       sizeof(header) +
						       chunk->contents.size,
					       chunk->kind, chunk->image };
		end = mempcpy(end, &header, sizeof(header));
		end = mempcpy(end, chunk->contents.data, chunk->contents.size);
	}
	return (struct bytes){ writer->plain.items, writer->chunks_size };
}

// Writes the waiting chunks as one frame. Samples are put in columns if they
// can be.
static bool flush(struct frame_writer *writer, enum chunk_kind kind, FILE *out)
{
	if (!writer->chunks.count)
		return true;
	struct bytes parts[COLUMN_PARTS];
	bool has_columns =
		kind == CHUNK_SAMPLES &&
		writer->chunks_size >= LEAST_COLUMNS_SIZE &&
		sample_columns_build(writer->columns, writer->chunks.items,
				     writer->chunks.count, parts);
	if (!has_columns)
		parts[0] = join_chunks(writer);
	writer->chunks.count = writer->chunks_size = 0;
	return has_columns ? write_frame(writer, CHUNK_SAMPLE_COLUMNS, parts,
					 COLUMN_PARTS, out)
			   : write_frame(writer, kind, parts, 1, out);
}

static bool write_kind(struct frame_writer *writer, enum chunk_kind kind,
		       const struct chunk *chunks, size_t count, FILE *out)
{
	for (size_t i = 0; i < count; i++) {
		if (chunks[i].kind != kind)
			continue;
		size_t size =
			sizeof(struct chunk_header) + chunks[i].contents.size;
		if (writer->chunks_size + size > FRAME_SIZE &&
		    !flush(writer, kind, out))
			return false;
		vector_push(&writer->chunks, chunks[i]);
		writer->chunks_size += size;
	}
	return flush(writer, kind, out);
}

bool frame_writer_write(struct frame_writer *writer, const struct chunk *chunks,
			size_t count, FILE *out)
{
	return write_kind(writer, CHUNK_META, chunks, count, out) &&
	       write_kind(writer, CHUNK_SAMPLES, chunks, count, out) &&
	       write_kind(writer, CHUNK_TRACE, chunks, count, out);
}
