#include "common/safe/recording/stack_scan.h"

#if defined(__x86_64__) && __has_include(<sys/platform/x86.h>)
#include <sys/platform/x86.h>
#endif

static size_t equal_blocks(const uint64_t *words, const uint64_t *shadow,
			   size_t count)
{
	size_t at = 0;
	while (at < count * BLOCK_WORDS && words[at] == shadow[at])
		at++;
	return at / BLOCK_WORDS;
}

static struct sifted sift(const uint64_t *words, uint64_t *shadow,
			  uint64_t signature_mask)
{
	struct sifted found = { 0 };
	for (unsigned i = 0; i < BLOCK_WORDS; i++) {
		uint64_t value = __atomic_load_n(&words[i], __ATOMIC_RELAXED);
		found.changed |= (uint64_t)(value != shadow[i]) << i;
		found.addresses |=
			(uint64_t)may_be_address(value & ~signature_mask) << i;
		shadow[i] = value;
	}
	return found;
}

static const struct stack_scanner scalar = { "scalar", equal_blocks, sift };

#ifdef __x86_64__
// glibc has the answer already, and each CPUID is a trap in a virtual machine.
static bool has_avx2(void)
{
#ifdef CPU_FEATURE_ACTIVE
	return CPU_FEATURE_ACTIVE(AVX2);
#else
	return __builtin_cpu_supports("avx2");
#endif
}

const struct stack_scanner *const *stack_scanners(void)
{
	static const struct stack_scanner *const all[] = { &stack_scanner_avx2,
							   &stack_scanner_sse2,
							   &scalar, NULL };
	return has_avx2() ? all : all + 1;
}
#else
const struct stack_scanner *const *stack_scanners(void)
{
	static const struct stack_scanner *const all[] = { &stack_scanner_neon,
							   &scalar, NULL };
	return all;
}
#endif
