// Counts the distinct words of a made-up text, for the tutorial. Its hash is
// poor on purpose: build it with -DGOOD_HASH to see the cure.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORD_COUNT 400000
#define WORD_SIZE 8
#define BUCKET_COUNT 65536

struct entry {
	struct entry *next;
	const char *word;
	long count;
};

static char text[WORD_COUNT][WORD_SIZE];
static struct entry entries[WORD_COUNT];
static struct entry *buckets[BUCKET_COUNT];
static size_t entry_count;

static void make_text(void)
{
	uint64_t state = 1;
	for (size_t i = 0; i < WORD_COUNT; i++) {
		for (size_t letter = 0; letter < 3; letter++) {
			state = state * 6364136223846793005U + 11;
			text[i][letter] = (char)('a' + (state >> 33) % 26);
		}
	}
}

static size_t hash(const char *word)
{
	size_t sum = 0;
	for (; *word; word++) {
#ifdef GOOD_HASH
		sum *= 31;
#endif
		sum += (unsigned char)*word;
	}
	return sum % BUCKET_COUNT;
}

static struct entry *find_entry(struct entry *chain, const char *word)
{
	while (chain && strcmp(chain->word, word) != 0)
		chain = chain->next;
	return chain;
}

static void count_word(const char *word)
{
	struct entry **bucket = &buckets[hash(word)];
	struct entry *entry = find_entry(*bucket, word);
	if (!entry) {
		entry = &entries[entry_count++];
		*entry = (struct entry){ .next = *bucket, .word = word };
		*bucket = entry;
	}
	entry->count++;
}

static int by_count(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	if (a->count != b->count)
		return a->count < b->count ? 1 : -1;
	return strcmp(a->word, b->word);
}

int main(void)
{
	make_text();
	for (size_t i = 0; i < WORD_COUNT; i++)
		count_word(text[i]);
	qsort(entries, entry_count, sizeof(*entries), by_count);
	printf("%zu distinct words; '%s' comes %ld times\n", entry_count,
	       entries[0].word, entries[0].count);
	return 0;
}
