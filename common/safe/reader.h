// common/safe/reader.h: the one checked way to read binary input.
//
// Integers are little-endian. A failed read consumes nothing.
// Async-signal-safe.
#ifndef ERPROF_READER_H
#define ERPROF_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "stored integers are copied as they are");

// Borrowed bytes.
struct bytes {
	const uint8_t *data;
	size_t size;
};

struct reader {
	const uint8_t *data;
	size_t size;
	size_t offset; // Never beyond `size`.
};

static inline struct reader reader_of(struct bytes bytes)
{
	return (struct reader){ .data = bytes.data, .size = bytes.size };
}

static inline size_t reader_left(const struct reader *r)
{
	return r->size - r->offset;
}

// Lends the next `count` bytes, or returns NULL if fewer remain.
static inline const uint8_t *reader_take(struct reader *r, size_t count)
{
	if (count > reader_left(r) || !r->data)
		return NULL;
	const uint8_t *bytes = r->data + r->offset;
	r->offset += count;
	return bytes;
}

static inline bool reader_copy(struct reader *r, void *ret, size_t size)
{
	const uint8_t *bytes = reader_take(r, size);
	if (bytes)
		__builtin_memcpy(ret, bytes, size);
	return bytes;
}

static inline bool reader_u8(struct reader *r, uint8_t *ret)
{
	return reader_copy(r, ret, sizeof(*ret));
}

static inline bool reader_u16(struct reader *r, uint16_t *ret)
{
	return reader_copy(r, ret, sizeof(*ret));
}

static inline bool reader_u32(struct reader *r, uint32_t *ret)
{
	return reader_copy(r, ret, sizeof(*ret));
}

static inline bool reader_u64(struct reader *r, uint64_t *ret)
{
	return reader_copy(r, ret, sizeof(*ret));
}

// Unsigned LEB128.
static inline bool reader_varint(struct reader *r, uint64_t *ret)
{
	uint64_t value = 0;
	size_t at = r->offset;
	for (unsigned shift = 0; shift < 64 && at < r->size; shift += 7) {
		uint8_t byte = r->data[at++];
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			r->offset = at;
			*ret = value;
			return true;
		}
	}
	return false;
}

// Reads what writer_difference() wrote.
static inline bool reader_difference(struct reader *r, uint64_t base,
				     uint64_t *ret)
{
	uint64_t zigzag;
	if (!reader_varint(r, &zigzag))
		return false;
	*ret = base + ((zigzag >> 1) ^ -(zigzag & 1));
	return true;
}

#endif
