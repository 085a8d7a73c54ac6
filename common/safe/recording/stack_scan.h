// common/safe/recording/stack_scan.h: the encoder's inner loops, for each kind
// of CPU.
//
// Every scanner gives the scalar one's answers. Async-signal-safe.
#ifndef ERPROF_STACK_SCAN_H
#define ERPROF_STACK_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	// A bit of a mask stands for each.
	BLOCK_WORDS = 64,
	// User addresses lie between these powers of two on both architectures,
	// unless a program asks for more; text, floating-point values and most
	// integers do not.
	LOWEST_ADDRESS_BIT = 16,
	ADDRESS_BITS = 48,
};

static inline bool may_be_address(uint64_t value)
{
	return value >> LOWEST_ADDRESS_BIT && !(value >> ADDRESS_BITS);
}

struct sifted {
	uint64_t changed; // Differs from what the shadow held.
	uint64_t addresses; // may_be_address(), once its signature is gone.
};

struct stack_scanner {
	const char *name;
	// The number of leading blocks, of `count`, that are equal in both.
	size_t (*equal_blocks)(const uint64_t *words, const uint64_t *shadow,
			       size_t count);
	// Copies a block to its shadow. It reads each word once, since another
	// thread may be writing to it.
	struct sifted (*sift)(const uint64_t *words, uint64_t *shadow,
			      uint64_t signature_mask);
};

// What this CPU can run, fastest first. The last is the scalar one; NULL
// follows it.
const struct stack_scanner *const *stack_scanners(void);

#endif
