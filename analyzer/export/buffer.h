// analyzer/export/buffer.h: bytes that grow, for binary formats.
#ifndef ERPROF_EXPORT_BUFFER_H
#define ERPROF_EXPORT_BUFFER_H

#include "common/base/error.h"
#include "common/base/vector.h"
#include "common/safe/writer.h"

DEFINE_VECTOR(buffer, uint8_t);

void buffer_deinit(struct buffer *buffer);

// These are as in writer.h.
void buffer_varint(struct buffer *buffer, uint64_t value);
void buffer_difference(struct buffer *buffer, uint64_t base, uint64_t value);

// Appends the size as a varint, and then the bytes.
void buffer_sized(struct buffer *buffer, const void *bytes, size_t size);

// Replaces the contents with a gzip file of them.
struct error *buffer_compress(struct buffer *buffer);

#endif
