#include "common/format/scan.h"

#include "common/base/macros.h"

bool scan_header(struct reader *file, struct recording_header *ret)
{
	if (!reader_copy(file, ret, sizeof(*ret)) ||
	    ret->magic != RECORDING_MAGIC)
		return false;
	if (ret->first_chunk > file->offset)
		file->offset = MIN(ret->first_chunk, file->size);
	return true;
}

static bool is_chunk_header(const struct chunk_header *header)
{
	return header->magic == CHUNK_MAGIC &&
	       header->size >= sizeof(*header) &&
	       header->size <= MAX_CHUNK_SIZE &&
	       header->size % RECORD_ALIGNMENT == 0;
}

bool scan_chunk(struct reader *file, struct chunk *ret, uint64_t *damaged_bytes)
{
	struct chunk_header header;
	uint32_t word;
	for (;;) {
		struct reader ahead = *file;
		if (reader_copy(&ahead, &header, sizeof(header)) &&
		    is_chunk_header(&header)) {
			*file = ahead;
			size_t wanted = header.size - sizeof(header);
			size_t size = MIN(wanted, reader_left(file));
			*damaged_bytes += wanted - size;
			*ret = (struct chunk){ header.kind,
					       header.image,
					       { reader_take(file, size),
						 size } };
			if (header.kind)
				return true;
		} else if (reader_u32(file, &word)) {
			*damaged_bytes += word ? sizeof(word) : 0;
		} else {
			return false;
		}
	}
}

enum scan_status scan_record(struct reader *contents, uint64_t *type_ret,
			     struct bytes *ret)
{
	struct reader ahead = *contents;
	uint32_t length;
	if (!reader_u32(&ahead, &length) || !length)
		return SCAN_END;
	// Pairs with the store that committed the record, in a live recording.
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
