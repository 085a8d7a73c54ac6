#include "common/safe/recording/stack_scan.h"

#include "common/arch/host.h"

// It defines HOST_STACK_SCANNERS and host_unusable_scanners().
#include HOST_STACK_SCAN_HEADER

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

const struct stack_scanner *const *stack_scanners(void)
{
	static const struct stack_scanner *const all[] = { HOST_STACK_SCANNERS,
							   &scalar, NULL };
	return all + host_unusable_scanners();
}
