#include "common/safe/writer.h"

#include <string.h>

void writer_bytes(struct writer *w, const void *bytes, size_t count)
{
	if (count > w->size - w->offset) {
		w->overflowed = true;
	} else if (count) {
		memcpy(w->data + w->offset, bytes, count);
		w->offset += count;
	}
}

void writer_text(struct writer *w, const char *text)
{
	writer_bytes(w, text, strlen(text));
}

static void write_number(struct writer *w, uint64_t value, unsigned base)
{
	char digits[20];
	size_t first = sizeof(digits);
	do {
		digits[--first] = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	writer_bytes(w, digits + first, sizeof(digits) - first);
}

void writer_decimal(struct writer *w, uint64_t value)
{
	write_number(w, value, 10);
}

void writer_hex(struct writer *w, uint64_t value)
{
	write_number(w, value, 16);
}

const char *writer_string(struct writer *w)
{
	if (w->overflowed || w->offset == w->size)
		return NULL;
	w->data[w->offset] = '\0';
	return (const char *)w->data;
}
