// common/base/buffer.h: bytes that grow as they are appended.
//
// A buffer is a vector, so all zeros is an empty one.
#ifndef ERPROF_BUFFER_H
#define ERPROF_BUFFER_H

#include <string.h>

#include "common/base/vector.h"
#include "common/safe/reader.h"
#include "common/safe/writer.h"

DEFINE_VECTOR(buffer, uint8_t);

static inline void buffer_deinit(struct buffer *buffer)
{
	vector_deinit(buffer);
}

// Valid until the buffer next grows.
static inline struct bytes buffer_contents(const struct buffer *buffer)
{
	return (struct bytes){ buffer->items, buffer->count };
}

// A writer for up to `size` more bytes, which buffer_commit() then appends. It
// lets several fields share one check for room.
static inline struct writer buffer_writer(struct buffer *buffer, size_t size)
{
	vector_reserve(buffer, buffer->count + size);
	return writer_of(buffer->items + buffer->count, size);
}

static inline void buffer_commit(struct buffer *buffer,
				 const struct writer *writer)
{
	buffer->count += writer->offset;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes,
				 size_t size)
{
	vector_reserve(buffer, buffer->count + size);
	if (size)
		memcpy(buffer->items + buffer->count, bytes, size);
	buffer->count += size;
}

// These two encode as their namesakes in writer.h do.
static inline void buffer_varint(struct buffer *buffer, uint64_t value)
{
	struct writer writer = buffer_writer(buffer, VARINT_MAX_SIZE);
	writer_varint(&writer, value);
	buffer_commit(buffer, &writer);
}

static inline void buffer_difference(struct buffer *buffer, uint64_t base,
				     uint64_t value)
{
	struct writer writer = buffer_writer(buffer, VARINT_MAX_SIZE);
	writer_difference(&writer, base, value);
	buffer_commit(buffer, &writer);
}

// Appends the size as a varint, and then the bytes.
static inline void buffer_sized(struct buffer *buffer, const void *bytes,
				size_t size)
{
	buffer_varint(buffer, size);
	buffer_append(buffer, bytes, size);
}

#endif
