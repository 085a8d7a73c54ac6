// Checks each vector scanner that this CPU has against the scalar one, on
// seeded random blocks, and prints the names of those that agree.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/safe/macros.h"
#include "common/safe/recording/stack_scan.h"

enum {
	BLOCKS = 3,
	WORDS = BLOCKS * BLOCK_WORDS,
	ROUNDS = 2000
};

// Favours powers of two and their neighbours, since comparisons in a vector go
// wrong at such values if anywhere.
static uint64_t random_word(void)
{
	uint64_t power = 1ULL << random() % 64;
	const uint64_t kinds[] = { 0, power, power - 1, -power,
				   power | random() };
	return kinds[random() % ARRAY_SIZE(kinds)];
}

static bool agree_once(const struct stack_scanner *scanner,
		       const struct stack_scanner *scalar, int round)
{
	// A stack is aligned only to a word, so the spare words let the block
	// start at any offset within a vector.
	static uint64_t storage[WORDS + 3];
	uint64_t *words = storage + round % 4;
	uint64_t shadow[WORDS], reference[WORDS];
	for (size_t i = 0; i < WORDS; i++)
		shadow[i] = words[i] = random_word();
	for (int changes = round % 5 ? round % 3 : 100; changes; changes--)
		shadow[random() % WORDS] ^= 1ULL << random() % 64;
	memcpy(reference, shadow, sizeof(shadow));

	size_t count = random() % (BLOCKS + 1);
	if (scanner->equal_blocks(words, shadow, count) !=
	    scalar->equal_blocks(words, shadow, count))
		return false;
	uint64_t signature_mask = random() % 2 ? 0x7fULL << 48 : 0;
	struct sifted got = scanner->sift(words, shadow, signature_mask);
	struct sifted want = scalar->sift(words, reference, signature_mask);
	return got.changed == want.changed && got.addresses == want.addresses &&
	       memcmp(shadow, reference, sizeof(shadow)) == 0;
}

int main(void)
{
	const struct stack_scanner *const *all = stack_scanners();
	size_t last = 0;
	while (all[last + 1])
		last++;
	for (size_t i = 0; i < last; i++) {
		for (int round = 0; round < ROUNDS; round++) {
			if (!agree_once(all[i], all[last], round)) {
				printf("%s differs in round %d\n", all[i]->name,
				       round);
				return 1;
			}
		}
		puts(all[i]->name);
	}
	return 0;
}
