// Private copies of the string functions that our signal handler can reach. The
// ones that the program links to may be a sanitizer's, or may not be reentrant.
//
// This file must be built with -fno-builtin, or the compiler would turn these
// loops into calls of the same functions. It does not include <string.h>, which
// may define them as macros.
#include <stddef.h>
#include <stdint.h>

void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
size_t strlen(const char *text);
char *strchr(const char *text, int wanted);
size_t strcspn(const char *text, const char *ends);
int strncmp(const char *a, const char *b, size_t size);
int strcmp(const char *a, const char *b);

typedef uint64_t any_word __attribute__((may_alias, aligned(1)));

static void copy_forwards(uint8_t *to, const uint8_t *from, size_t size)
{
	size_t at = 0;
	for (; at + sizeof(any_word) <= size; at += sizeof(any_word))
		*(any_word *)(to + at) = *(const any_word *)(from + at);
	for (; at < size; at++)
		to[at] = from[at];
}

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	copy_forwards(to, from, size);
	return to;
}

void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to <= (uintptr_t)from) {
		copy_forwards(to, from, size);
	} else {
		while (size--)
			((uint8_t *)to)[size] = ((const uint8_t *)from)[size];
	}
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	uint8_t *bytes = to;
	size_t at = 0;
	for (; at + sizeof(any_word) <= size; at += sizeof(any_word))
		*(any_word *)(bytes + at) = 0x0101010101010101U * (uint8_t)byte;
	for (; at < size; at++)
		bytes[at] = byte;
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	const uint8_t *x = a, *y = b;
	for (size_t at = 0; at < size; at++) {
		if (x[at] != y[at])
			return x[at] - y[at];
	}
	return 0;
}

size_t strlen(const char *text)
{
	size_t length = 0;
	while (text[length])
		length++;
	return length;
}

char *strchr(const char *text, int wanted)
{
	for (; *text != (char)wanted; text++) {
		if (!*text)
			return NULL;
	}
	return (char *)text;
}

size_t strcspn(const char *text, const char *ends)
{
	size_t length = 0;
	while (!strchr(ends, text[length]))
		length++;
	return length;
}

int strncmp(const char *a, const char *b, size_t size)
{
	for (size_t at = 0; at < size; at++) {
		if (a[at] != b[at] || !a[at])
			return (uint8_t)a[at] - (uint8_t)b[at];
	}
	return 0;
}

int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, SIZE_MAX);
}
