// common/safe/hash.h: a 64-bit hash of bytes, which is not cryptographic.
//
// Async-signal-safe.
#ifndef ERPROF_HASH_H
#define ERPROF_HASH_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t hash_add_word(uint64_t hash, uint64_t word)
{
	hash = ((hash ^ word) + 1) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static inline uint64_t hash_add_bytes(uint64_t hash, const void *data,
				      size_t size)
{
	const uint8_t *bytes = data;
	size_t at = 0;
	for (uint64_t word; at + sizeof(word) <= size; at += sizeof(word)) {
		__builtin_memcpy(&word, bytes + at, sizeof(word));
		hash = hash_add_word(hash, word);
	}
	for (; at < size; at++)
		hash = hash_add_word(hash, bytes[at]);
	return hash;
}

#endif
