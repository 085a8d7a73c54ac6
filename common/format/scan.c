#include "common/format/scan.h"

#include <string.h>

#include "common/safe/macros.h"

bool scan_header(struct reader *file, struct recording_header *ret)
{
	if (!reader_copy(file, ret, sizeof(*ret)) ||
	    ret->magic != RECORDING_MAGIC)
		return false;
	if (ret->first_chunk > file->offset)
		file->offset = MIN(ret->first_chunk, file->size);
	return true;
}

static bool is_at_chunk(struct reader r, struct chunk_header *ret)
{
	if (!reader_copy(&r, ret, sizeof(*ret)) || ret->magic != CHUNK_MAGIC ||
	    ret->size < sizeof(*ret) || ret->size > MAX_CHUNK_SIZE ||
	    ret->size % RECORD_ALIGNMENT)
		return false;
	// A packed chunk states its size twice, and the two must agree. A
	// damaged size that was too large would make the reader skip the good
	// chunks that follow.
	struct packed_header packed;
	return ret->kind != CHUNK_PACKED ||
	       !reader_copy(&r, &packed, sizeof(packed)) ||
	       ret->size == sizeof(*ret) + sizeof(packed) +
				    ALIGN_UP((size_t)packed.frame_size,
					     RECORD_ALIGNMENT);
}

// Returns how many of the `wanted` bytes that the header claims really belong
// to this chunk. That is all of them if the next chunk or the file's end
// follows. If not, bytes may be missing from the file, so look for a chunk that
// starts early.
static size_t size_of_contents(struct reader r, size_t wanted)
{
	size_t start = r.offset, end = start + MIN(wanted, reader_left(&r));
	struct chunk_header next;
	r.offset = end;
	if (end - start == wanted && (end == r.size || is_at_chunk(r, &next)))
		return wanted;
	const uint32_t magic = CHUNK_MAGIC;
	for (r.offset = start; r.offset < end; r.offset++) {
		const uint8_t *found =
			memmem(r.data + r.offset,
			       MIN(end + sizeof(magic) - 1, r.size) - r.offset,
			       &magic, sizeof(magic));
		if (!found)
			break;
		r.offset = found - r.data;
		if (is_at_chunk(r, &next) && (next.kind == CHUNK_PACKED ||
					      next.size % CHUNK_ALIGNMENT == 0))
			return r.offset - start;
	}
	return end - start;
}

// Moves to the next valid chunk header. It gives up after skipping more than
// the largest chunk, because a damaged or hostile file may be sparse, and so
// large that scanning it would take hours.
static bool seek_chunk(struct reader *file, struct chunk_header *ret,
		       uint64_t *damaged_bytes)
{
	for (size_t start = file->offset; !is_at_chunk(*file, ret);) {
		struct reader ahead = *file;
		uint32_t word;
		if (!reader_u32(&ahead, &word))
			return false;
		if (file->offset - start > MAX_CHUNK_SIZE) {
			*damaged_bytes += reader_left(file);
			return false;
		}
		*damaged_bytes += word != 0;
		file->offset += word ? 1 : sizeof(word);
	}
	return true;
}

bool scan_chunk(struct reader *file, struct chunk *ret, uint64_t *damaged_bytes)
{
	for (struct chunk_header header;
	     seek_chunk(file, &header, damaged_bytes);) {
		file->offset += sizeof(header);
		size_t wanted = header.size - sizeof(header);
		size_t size = size_of_contents(*file, wanted);
		*damaged_bytes += wanted - size;
		*ret = (struct chunk){ header.kind,
				       header.image,
				       { reader_take(file, size), size } };
		if (header.kind)
			return true;
	}
	return false;
}

enum scan_status scan_record(struct reader *contents, uint64_t *type_ret,
			     struct bytes *ret)
{
	struct reader ahead = *contents;
	uint32_t length;
	if (!reader_u32(&ahead, &length) || !length)
		return SCAN_END;
	// In a recording that is still being written, the writer stores the
	// length last, with release ordering. This fence makes sure that we
	// then see the record's bytes.
	__atomic_thread_fence(__ATOMIC_ACQUIRE);

	const uint8_t *data =
		reader_take(&ahead, ALIGN_UP((size_t)length, RECORD_ALIGNMENT));
	struct reader record = { .data = data, .size = length };
	if (!data || !reader_varint(&record, type_ret))
		return SCAN_DAMAGED;
	*ret = (struct bytes){ data, length };
	*contents = ahead;
	return SCAN_RECORD;
}
