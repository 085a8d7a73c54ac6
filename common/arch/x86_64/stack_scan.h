// common/arch/x86_64/stack_scan.h: the SSE2 and AVX2 stack scanners, for
// common/safe/recording/stack_scan.c alone.
#ifndef ERPROF_X86_64_STACK_SCAN_H
#define ERPROF_X86_64_STACK_SCAN_H

#include <cpuid.h>
#include <immintrin.h>

#include "common/safe/recording/stack_scan.h"

// Shifted right by LOWEST_ADDRESS_BIT, an address has a non-zero low half and a
// zero high half. SSE2 can test that, though it cannot compare whole words.
_Static_assert(ADDRESS_BITS - LOWEST_ADDRESS_BIT == 32, "SSE2 compares halves");

// Keeps a vector in a register. Otherwise the compiler may load it again for
// each use, and another thread may have changed the stack in between.
#define PIN(vector) __asm__("" : "+x"(vector))

static inline __m128i load_2(const uint64_t *words)
{
	return _mm_loadu_si128((const __m128i *)words);
}

static size_t equal_blocks_sse2(const uint64_t *words, const uint64_t *shadow,
				size_t count)
{
	const __m128i zero = _mm_setzero_si128();
	for (size_t block = 0; block < count; block++) {
		__m128i bits = zero;
#pragma GCC unroll 32
		for (unsigned i = 0; i < BLOCK_WORDS; i += 2)
			bits |= load_2(words + i) ^ load_2(shadow + i);
		if (_mm_movemask_epi8(_mm_cmpeq_epi8(bits, zero)) != 0xffff)
			return block;
		words += BLOCK_WORDS;
		shadow += BLOCK_WORDS;
	}
	return count;
}

// For four words: bit N is set if the low, or high, 32 bits of word N are zero.
struct zero_halves {
	uint64_t low, high;
};

static inline struct zero_halves zero_halves_of(__m128i first, __m128i second)
{
	const __m128i zero = _mm_setzero_si128();
	__m128 a = _mm_castsi128_ps(_mm_cmpeq_epi32(first, zero));
	__m128 b = _mm_castsi128_ps(_mm_cmpeq_epi32(second, zero));
	return (struct zero_halves){
		_mm_movemask_ps(_mm_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0))),
		_mm_movemask_ps(_mm_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1))),
	};
}

static struct sifted sift_sse2(const uint64_t *words, uint64_t *shadow,
			       uint64_t signature_mask)
{
	const __m128i plain = ~_mm_set1_epi64x((long long)signature_mask);
	uint64_t equal = 0, addresses = 0;
#pragma GCC unroll 16
	for (unsigned i = 0; i < BLOCK_WORDS; i += 4) {
		__m128i a = load_2(words + i), b = load_2(words + i + 2);
		PIN(a);
		PIN(b);
		struct zero_halves zeros = zero_halves_of(
			a ^ load_2(shadow + i), b ^ load_2(shadow + i + 2));
		equal |= (zeros.low & zeros.high) << i;
		zeros = zero_halves_of(
			_mm_srli_epi64(a & plain, LOWEST_ADDRESS_BIT),
			_mm_srli_epi64(b & plain, LOWEST_ADDRESS_BIT));
		addresses |= (~zeros.low & zeros.high) << i;
		_mm_storeu_si128((__m128i *)(shadow + i), a);
		_mm_storeu_si128((__m128i *)(shadow + i + 2), b);
	}
	return (struct sifted){ ~equal, addresses };
}

static const struct stack_scanner stack_scanner_sse2 = { "sse2",
							 equal_blocks_sse2,
							 sift_sse2 };

#define AVX2 __attribute__((target("avx2")))

AVX2 static inline __m256i load_4(const uint64_t *words)
{
	return _mm256_loadu_si256((const __m256i *)words);
}

AVX2 static size_t equal_blocks_avx2(const uint64_t *words,
				     const uint64_t *shadow, size_t count)
{
	for (size_t block = 0; block < count; block++) {
		__m256i bits = _mm256_setzero_si256();
#pragma GCC unroll 16
		for (unsigned i = 0; i < BLOCK_WORDS; i += 4)
			bits |= load_4(words + i) ^ load_4(shadow + i);
		if (!_mm256_testz_si256(bits, bits))
			return block;
		words += BLOCK_WORDS;
		shadow += BLOCK_WORDS;
	}
	return count;
}

AVX2 static inline uint64_t sign_bits(__m256i words)
{
	return _mm256_movemask_pd(_mm256_castsi256_pd(words));
}

AVX2 static struct sifted sift_avx2(const uint64_t *words, uint64_t *shadow,
				    uint64_t signature_mask)
{
	const __m256i plain = ~_mm256_set1_epi64x((long long)signature_mask);
	const __m256i below =
		_mm256_set1_epi64x((1LL << LOWEST_ADDRESS_BIT) - 1);
	const __m256i limit = _mm256_set1_epi64x(1LL << ADDRESS_BITS);
	uint64_t equal = 0, addresses = 0;
#pragma GCC unroll 16
	for (unsigned i = 0; i < BLOCK_WORDS; i += 4) {
		__m256i values = load_4(words + i);
		PIN(values);
		equal |= sign_bits(
				 _mm256_cmpeq_epi64(values, load_4(shadow + i)))
			 << i;
		addresses |=
			sign_bits(_mm256_cmpgt_epi64(values & plain, below) &
				  _mm256_cmpgt_epi64(limit, values & plain))
			<< i;
		_mm256_storeu_si256((__m256i *)(shadow + i), values);
	}
	return (struct sifted){ ~equal, addresses };
}

static const struct stack_scanner stack_scanner_avx2 = { "avx2",
							 equal_blocks_avx2,
							 sift_avx2 };

// Fastest first.
#define HOST_STACK_SCANNERS &stack_scanner_avx2, &stack_scanner_sse2

// What <sys/platform/x86.h> calls, from glibc 2.33 on. Each array holds EAX,
// EBX, ECX and EDX.
struct cpuid_leaf {
	unsigned present[4], usable[4];
};
__attribute__((weak)) const struct cpuid_leaf *
__x86_get_cpuid_feature_leaf(unsigned index);

// Asks glibc where it can, because each CPUID instruction is a trap in a
// virtual machine. __builtin_cpu_supports() would run several as the library
// loads.
static bool can_use_avx2(void)
{
	enum {
		GLIBC_INDEX_OF_LEAF_7 = 1,
		SAVES_XMM_AND_YMM = 6
	};
	if (__x86_get_cpuid_feature_leaf)
		return __x86_get_cpuid_feature_leaf(GLIBC_INDEX_OF_LEAF_7)
			       ->usable[1] &
		       bit_AVX2;
	unsigned eax, ebx, ecx, edx;
	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & bit_OSXSAVE))
		return false;
	__asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
	if ((eax & SAVES_XMM_AND_YMM) != SAVES_XMM_AND_YMM)
		return false;
	// A CPU with XSAVE describes it in leaf 13, so it has leaf 7 too.
	__cpuid_count(7, 0, eax, ebx, ecx, edx);
	return ebx & bit_AVX2;
}

// How many at the start of that list this CPU cannot run.
static size_t host_unusable_scanners(void)
{
	return can_use_avx2() ? 0 : 1;
}

#endif
