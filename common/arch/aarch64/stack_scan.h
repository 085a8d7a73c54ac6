// common/arch/aarch64/stack_scan.h: the NEON stack scanner, for
// common/safe/recording/stack_scan.c alone.
#ifndef ERPROF_AARCH64_STACK_SCAN_H
#define ERPROF_AARCH64_STACK_SCAN_H

#include <arm_neon.h>

#include "common/safe/recording/stack_scan.h"

static size_t equal_blocks_neon(const uint64_t *words, const uint64_t *shadow,
				size_t count)
{
	for (size_t block = 0; block < count; block++) {
		uint64x2_t bits = vdupq_n_u64(0);
#pragma GCC unroll 32
		for (unsigned i = 0; i < BLOCK_WORDS; i += 2)
			bits |= vld1q_u64(words + i) ^ vld1q_u64(shadow + i);
		if (vmaxvq_u32(vreinterpretq_u32_u64(bits)))
			return block;
		words += BLOCK_WORDS;
		shadow += BLOCK_WORDS;
	}
	return count;
}

// NEON has no instruction that turns a comparison into a bit mask. So one lane
// collects the bits of the even words, the other those of the odd words, and
// the two are added at the end.
static struct sifted sift_neon(const uint64_t *words, uint64_t *shadow,
			       uint64_t signature_mask)
{
	const uint64x2_t plain = vdupq_n_u64(~signature_mask);
	const uint64x2_t lowest = vdupq_n_u64(1ULL << LOWEST_ADDRESS_BIT);
	const uint64x2_t span = vdupq_n_u64(1ULL << ADDRESS_BITS) - lowest;
	uint64x2_t bit = { 1, 2 }, equal = { 0 }, addresses = { 0 };
	for (unsigned i = 0; i < BLOCK_WORDS; i += 2) {
		uint64x2_t values = vld1q_u64(words + i);
		// Otherwise the compiler may load it again for each use, and
		// another thread may have changed the stack in between.
		__asm__("" : "+w"(values));
		equal |= vceqq_u64(values, vld1q_u64(shadow + i)) & bit;
		addresses |= vcltq_u64((values & plain) - lowest, span) & bit;
		vst1q_u64(shadow + i, values);
		bit = vshlq_n_u64(bit, 2);
	}
	return (struct sifted){ ~vaddvq_u64(equal), vaddvq_u64(addresses) };
}

static const struct stack_scanner stack_scanner_neon = { "neon",
							 equal_blocks_neon,
							 sift_neon };

#define HOST_STACK_SCANNERS &stack_scanner_neon

// Every AArch64 CPU has NEON.
static size_t host_unusable_scanners(void)
{
	return 0;
}

#endif
