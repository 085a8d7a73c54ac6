#include "common/safe/recording/stack_delta.h"

#include <string.h>

#include "common/safe/macros.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/recording/stack_ops.h"

enum {
	LEAST_SHADOW_WORDS = 8192,
	// The inner frames end where this many kept words are as they were, or
	// where nothing that is kept has changed for this long.
	MAX_REPEATS = 6,
	MAX_GAP_WORDS = 512,
};

static size_t shadow_size(size_t capacity)
{
	return capacity * sizeof(uint64_t) +
	       capacity / BLOCK_WORDS * sizeof(struct block_verdicts);
}

void segment_shadow_deinit(struct segment_shadow *shadow)
{
	raw_unmap(shadow->words, shadow_size(shadow->capacity));
}

// Leaves the shadow empty.
static bool shadow_grow(struct segment_shadow *shadow, size_t word_count)
{
	size_t capacity =
		ALIGN_UP(MAX(LEAST_SHADOW_WORDS, word_count * 2), BLOCK_WORDS);
	uint64_t *words = raw_allocate(shadow_size(capacity));
	if (!words)
		return false;
	segment_shadow_deinit(shadow);
	*shadow = (struct segment_shadow){
		.capacity = capacity,
		.words = words,
		.verdicts = (struct block_verdicts *)(words + capacity),
	};
	return true;
}

// The work on one segment. Positions are those of the shadow, which ends at the
// segment's top; so blocks keep their words as the stack grows and shrinks.
struct edits {
	const struct sample *sample;
	const struct word_filter *filter;
	const struct stack_scanner *scanner;
	struct segment_shadow *shadow;
	const uint64_t *words; // What belongs at `first`.
	size_t first, old_first;
	uint64_t origin; // The address of position 0.
	uint64_t stack_low;
	bool doubts_next; // The next block's first word must be judged anew.
	struct writer out;
	size_t position; // After the last word written.
	uint64_t last_value;
};

// The bits of the block at `start` whose positions are below `end`.
static inline uint64_t bits_below(size_t start, size_t end)
{
	if (end <= start)
		return 0;
	return end - start >= BLOCK_WORDS ? UINT64_MAX
					  : (1ULL << (end - start)) - 1;
}

static struct sifted sift_block(const struct edits *edits, size_t start)
{
	uint64_t *shadow = edits->shadow->words + start;
	uint64_t mask = edits->filter ? edits->filter->signature_mask : 0;
	if (start >= edits->first)
		return edits->scanner->sift(
			edits->words + (start - edits->first), shadow, mask);

	// What lies below the segment may not be readable.
	uint64_t padded[BLOCK_WORDS];
	size_t absent = edits->first - start;
	memset(padded, 0, absent * sizeof(*padded));
	memcpy(padded + absent, edits->words,
	       (BLOCK_WORDS - absent) * sizeof(*padded));
	return edits->scanner->sift(padded, shadow, mask);
}

// A saved frame pointer leads outwards, past its own record, or to another
// stack.
static inline bool may_link_frames(const struct edits *edits, size_t at,
				   uint64_t link)
{
	uint64_t record_end = edits->origin + (at + 2) * 8;
	return link % 8 == 0 && (link >= record_end || link < edits->stack_low);
}

// Judges the `doubted` words anew, and those among `addresses` whose neighbour
// becomes or ceases to be a frame link.
static void judge_block(const struct edits *edits, size_t start,
			uint64_t doubted, uint64_t addresses,
			struct block_verdicts *verdicts)
{
	const uint64_t *words = edits->shadow->words + start;
	uint64_t first_follows =
		start > edits->first ? verdicts[-1].frame_links >> 63 : 0;
	struct block_verdicts now = *verdicts;
	while (doubted) {
		unsigned i = __builtin_ctzll(doubted);
		uint64_t bit = 1ULL << i;
		unsigned verdict = word_judge(
			edits->sample, edits->filter, words[i],
			(now.frame_links << 1 | first_follows) & bit);
		uint64_t link = verdict & WORD_LINK ? bit : 0;
		uint64_t frame_link =
			may_link_frames(edits, start + i, words[i]) ? link : 0;
		uint64_t flipped = (now.frame_links & bit) ^ frame_link;
		now.links = (now.links & ~bit) | link;
		now.kept = (now.kept & ~bit) | (verdict ? bit : 0);
		now.frame_links ^= flipped;
		doubted = (doubted ^ bit) | (flipped << 1 & addresses);
	}
	*verdicts = now;
}

// What the reader must be told of a block.
struct change {
	uint64_t stored, dropped;
};

// Brings a block of the shadow up to date.
static struct change update_block(struct edits *edits, size_t start)
{
	struct block_verdicts *verdicts =
		&edits->shadow->verdicts[start / BLOCK_WORDS];
	uint64_t present = ~bits_below(start, edits->first);
	uint64_t fresh = bits_below(start, edits->old_first) & present;
	verdicts->kept &= present & ~fresh;
	verdicts->frame_links &= present & ~fresh;
	const struct block_verdicts before = *verdicts;

	struct sifted sifted = sift_block(edits, start);
	uint64_t changed = (sifted.changed | fresh) & present;
	uint64_t addresses = edits->filter ? sifted.addresses : present;
	uint64_t doubted = (changed | fresh << 1 | edits->doubts_next) &
			   (addresses | before.kept);
	judge_block(edits, start, doubted, addresses, verdicts);
	edits->doubts_next =
		(fresh | (before.frame_links ^ verdicts->frame_links)) >> 63;
	return (struct change){ verdicts->kept & (changed | ~before.kept),
				before.kept & ~verdicts->kept };
}

// The first block from `start` on that may have changed. Most of a deep stack
// is as it was, so this is most of its cost.
static size_t next_block(const struct edits *edits, size_t start)
{
	const struct segment_shadow *shadow = edits->shadow;
	if (start < edits->old_first || edits->doubts_next)
		return start;
	return start +
	       BLOCK_WORDS * edits->scanner->equal_blocks(
				     edits->words + (start - edits->first),
				     shadow->words + start,
				     (shadow->capacity - start) / BLOCK_WORDS);
}

static inline void write_op(struct edits *edits, enum stack_op op, size_t at)
{
	writer_varint(&edits->out,
		      (at - edits->position) << STACK_OP_BITS | op);
}

static inline void write_word(struct edits *edits, size_t at, bool is_link)
{
	uint64_t value = edits->shadow->words[at];
	write_op(edits, is_link ? STACK_OP_LINK : STACK_OP_VALUE, at);
	writer_difference(&edits->out,
			  is_link ? edits->origin + at * 8 : edits->last_value,
			  value);
	if (!is_link)
		edits->last_value = value;
	edits->position = at + 1;
}

// One edit drops all that it can up to the next word that is kept.
static void write_change(struct edits *edits, size_t start,
			 struct change change)
{
	const struct block_verdicts *verdicts =
		&edits->shadow->verdicts[start / BLOCK_WORDS];
	for (uint64_t left = change.stored | change.dropped; left;) {
		unsigned i = __builtin_ctzll(left);
		uint64_t bit = 1ULL << i;
		if (change.stored & bit) {
			write_word(edits, start + i, verdicts->links & bit);
			left ^= bit;
			continue;
		}
		uint64_t above = verdicts->kept & -bit;
		uint64_t run = left & ((above & -above) - 1);
		unsigned end = BLOCK_WORDS - __builtin_clzll(run);
		write_op(edits, STACK_OP_DROP, start + i);
		writer_varint(&edits->out, end - i);
		edits->position = start + end;
		left ^= run;
	}
}

// Writes all that is kept below `end`, whatever was there before.
static void write_anew(struct edits *edits, size_t end)
{
	if (end > edits->old_first)
		writer_varint(&edits->out, (edits->shadow->capacity - end + 1)
							   << STACK_OP_BITS |
						   STACK_OP_END);
	for (size_t start = ALIGN_DOWN(edits->first, BLOCK_WORDS); start < end;
	     start += BLOCK_WORDS) {
		uint64_t kept =
			edits->shadow->verdicts[start / BLOCK_WORDS].kept;
		write_change(
			edits, start,
			(struct change){ kept & bits_below(start, end), 0 });
	}
}

// The inner frames are mostly new ones. Written whole, they need no drops and
// read the same each time, which compresses well. Returns the next block.
static size_t write_inner_frames(struct edits *edits)
{
	const struct segment_shadow *shadow = edits->shadow;
	size_t start = ALIGN_DOWN(edits->first, BLOCK_WORDS), end = 0;
	int repeats = 0;
	for (; start < shadow->capacity; start += BLOCK_WORDS) {
		struct change change = update_block(edits, start);
		uint64_t edited = change.stored | change.dropped;
		uint64_t same =
			shadow->verdicts[start / BLOCK_WORDS].kept & ~edited;
		size_t block_end =
			edited ? start + BLOCK_WORDS - __builtin_clzll(edited)
			       : start;
		uint64_t inside = bits_below(start, block_end);
		if (repeats + __builtin_popcountll(same & inside) >
			    MAX_REPEATS ||
		    (!edited &&
		     start > MAX(end, edits->old_first) + MAX_GAP_WORDS)) {
			write_anew(edits, end);
			write_change(edits, start, change);
			return start + BLOCK_WORDS;
		}
		repeats = (edited ? 0 : repeats) +
			  __builtin_popcountll(same & ~inside);
		end = edited ? block_end : end;
	}
	write_anew(edits, end);
	return start;
}

static void write_edits(struct edits *edits)
{
	const size_t capacity = edits->shadow->capacity;
	for (size_t start = write_inner_frames(edits);
	     (start = next_block(edits, start)) < capacity;
	     start += BLOCK_WORDS)
		write_change(edits, start, update_block(edits, start));
	writer_u8(&edits->out, STACK_OP_END);
}

bool stack_delta_write(struct segment_shadow *shadow,
		       const struct sample *sample, size_t index,
		       const struct word_filter *filter,
		       const struct stack_scanner *scanner, struct writer *out)
{
	const struct stack_segment *segment = &sample->segments[index];
	if ((!shadow->words || segment->word_count > shadow->capacity) &&
	    !shadow_grow(shadow, segment->word_count))
		return false;

	uint64_t top = segment->address + segment->word_count * 8;
	bool is_key = !shadow->top || top != shadow->top;
	writer_varint(out, segment->word_count << 1 | is_key);
	if (is_key) {
		writer_varint(out, top);
		shadow->top = top;
		shadow->word_count = 0;
	}

	size_t first = shadow->capacity - segment->word_count;
	bool is_own = filter && filter->stack_low <= segment->address &&
		      top <= filter->stack_high;
	struct edits edits = {
		.sample = sample,
		.filter = filter,
		.scanner = scanner,
		.shadow = shadow,
		.words = segment->words,
		.first = first,
		.old_first = MAX(first, shadow->capacity - shadow->word_count),
		.origin = top - shadow->capacity * 8,
		.stack_low = is_own ? filter->stack_low : segment->address,
		.out = *out,
		.position = first,
	};
	write_edits(&edits);
	shadow->word_count = segment->word_count;
	*out = edits.out;
	return true;
}
