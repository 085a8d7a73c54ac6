// common/safe/writer.h: bytes and text into a buffer of fixed size.
//
// What does not fit is dropped and `overflowed` is set, so a caller checks
// once, at the end. Async-signal-safe.
#ifndef ERPROF_WRITER_H
#define ERPROF_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	VARINT_MAX_SIZE = 10
};

struct writer {
	uint8_t *data;
	size_t size;
	size_t offset; // Never beyond `size`.
	bool overflowed;
};

static inline struct writer writer_of(void *buffer, size_t size)
{
	return (struct writer){ .data = buffer, .size = size };
}

static inline void writer_u8(struct writer *w, uint8_t byte)
{
	if (w->offset < w->size)
		w->data[w->offset++] = byte;
	else
		w->overflowed = true;
}

// Unsigned LEB128.
static inline void writer_varint(struct writer *w, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		writer_u8(w, (uint8_t)value | 0x80);
	writer_u8(w, (uint8_t)value);
}

// `value - base` as a zigzag varint: short when near, on either side.
static inline void writer_difference(struct writer *w, uint64_t base,
				     uint64_t value)
{
	uint64_t difference = value - base;
	writer_varint(w, difference << 1 ^ -(difference >> 63));
}

void writer_bytes(struct writer *w, const void *bytes, size_t count);
void writer_text(struct writer *w, const char *text); // Without its NUL.
void writer_decimal(struct writer *w, uint64_t value);
void writer_hex(struct writer *w, uint64_t value); // Lower case, no prefix.

// Ends the text with a NUL, which `offset` does not count. Returns it, or NULL
// if anything was dropped.
const char *writer_string(struct writer *w);

#endif
