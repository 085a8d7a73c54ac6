// Delta encoding of a thread's stack.
//
// Between two samples a thread's outer frames rarely change, and unwinding
// needs only a few of the words in any frame. So the encoder keeps a copy of
// the last stack that it wrote (the shadow), compares the new stack with that,
// and writes edits only for the words that changed and that word_filter.h says
// to keep. The decoder applies the same edits to a copy of its own.
//
// The shadow is aligned at the stack's top, its highest address. A word
// therefore keeps its position in the shadow while the stack grows and shrinks
// below it. The work goes in blocks of 64 words, so that one 64-bit mask has a
// bit for each word of a block.
//
// The innermost frames differ in nearly every sample. For them, one edit tells
// the decoder to forget them all, and then every word there that is kept is
// written, changed or not (write_inner_frames()). Further out, only the changes
// are written. For example, main()'s frame lies above a long run of unchanged
// frames, and the program has stored to three of its locals. A position is a
// word's index in the shadow, and the edits are those of stack_ops.h:
//
//   position  last sample          this sample          edit
//   95        a pointer to f()     a pointer to g()     VALUE
//   96        2.71                 3.14                 none: filtered out
//   97        a pointer to 96      NULL                 DROP
//   98        NULL                 NULL                 none: unchanged
//   99        return into libc     return into libc     none: unchanged
#include "common/safe/recording/stack_delta.h"

#include <string.h>

#include "common/safe/macros.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/recording/stack_ops.h"

enum {
	LEAST_SHADOW_WORDS = 8192,
	// The inner frames end once more than MAX_REPEATS kept words in a row
	// are unchanged, or once no kept word has changed for MAX_GAP_WORDS.
	MAX_REPEATS = 6,
	MAX_GAP_WORDS = 512,
};

static size_t shadow_size(size_t capacity)
{
	return capacity * sizeof(uint64_t) +
	       capacity / BLOCK_WORDS * sizeof(struct block_masks);
}

void segment_shadow_deinit(struct segment_shadow *shadow)
{
	raw_unmap(shadow->words, shadow_size(shadow->capacity));
}

// Replaces the shadow with a larger, empty one, so the next segment is written
// whole.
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
		.masks = (struct block_masks *)(words + capacity),
	};
	return true;
}

// The state of encoding one segment. A position is an index into the shadow,
// whose last word is the one at the segment's top.
struct edits {
	const struct sample *sample;
	const struct word_filter *filter;
	const struct stack_scanner *scanner;
	struct segment_shadow *shadow;
	// The live stack. words[0] belongs at position `first`.
	const uint64_t *words;
	size_t first; // The position of the segment's lowest word.
	// The lowest position that the previous sample's segment had too.
	size_t old_first;
	uint64_t origin; // The address of position 0.
	uint64_t stack_low;
	// The last word of the previous block is new, or became or ceased to be
	// a frame link. Whether a word is kept depends on the word below it, so
	// the next block's first word must be classified again.
	bool recheck_next;
	struct writer out;
	// The position after the last edit. The next edit counts its skipped
	// words from here.
	size_t position;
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

// Copies the block at `start` into the shadow, and says which of its words
// changed and which could be addresses.
static struct sifted scan_block(const struct edits *edits, size_t start)
{
	uint64_t *shadow = edits->shadow->words + start;
	uint64_t mask = edits->filter ? edits->filter->signature_mask : 0;
	if (start >= edits->first)
		return edits->scanner->sift(
			edits->words + (start - edits->first), shadow, mask);

	// The segment starts inside this block. The memory below it may not be
	// readable, so scan a copy that has zeros there.
	uint64_t padded[BLOCK_WORDS];
	size_t absent = edits->first - start;
	memset(padded, 0, absent * sizeof(*padded));
	memcpy(padded + absent, edits->words,
	       (BLOCK_WORDS - absent) * sizeof(*padded));
	return edits->scanner->sift(padded, shadow, mask);
}

// Whether the stack pointer `link`, found at position `at`, could be a saved
// frame pointer. One is aligned, and points either above its own frame record
// (the pointer and the return address after it) or into another stack.
static inline bool may_link_frames(const struct edits *edits, size_t at,
				   uint64_t link)
{
	uint64_t record_end = edits->origin + (at + 2) * 8;
	return link % 8 == 0 && (link >= record_end || link < edits->stack_low);
}

// Asks the filter about each word in the mask `to_classify`, from the lowest
// up. The word above a frame link is kept as a possible return address. So when
// a word becomes or ceases to be a frame link, the word above it is classified
// too, if it is among the `addresses`.
static void classify_block(const struct edits *edits, size_t start,
			   uint64_t to_classify, uint64_t addresses,
			   struct block_masks *masks)
{
	const uint64_t *words = edits->shadow->words + start;
	uint64_t first_follows =
		start > edits->first ? masks[-1].frame_links >> 63 : 0;
	struct block_masks now = *masks;
	while (to_classify) {
		unsigned i = __builtin_ctzll(to_classify);
		uint64_t bit = 1ULL << i;
		unsigned word_class = word_classify(
			edits->sample, edits->filter, words[i],
			(now.frame_links << 1 | first_follows) & bit);
		uint64_t link = word_class & WORD_LINK ? bit : 0;
		uint64_t frame_link =
			may_link_frames(edits, start + i, words[i]) ? link : 0;
		uint64_t flipped = (now.frame_links & bit) ^ frame_link;
		now.links = (now.links & ~bit) | link;
		now.kept = (now.kept & ~bit) | (word_class ? bit : 0);
		now.frame_links ^= flipped;
		to_classify = (to_classify ^ bit) | (flipped << 1 & addresses);
	}
	*masks = now;
}

// The edits that a block needs: the words to store, and the words that were
// kept before and that the decoder must now forget.
struct change {
	uint64_t stored, dropped;
};

// Brings a block of the shadow up to date, and returns what changed. Only the
// words that changed, or that the stack has newly grown into, go through the
// filter.
static struct change update_block(struct edits *edits, size_t start)
{
	struct block_masks *masks = &edits->shadow->masks[start / BLOCK_WORDS];
	uint64_t present = ~bits_below(start, edits->first);
	uint64_t pushed = bits_below(start, edits->old_first) & present;
	masks->kept &= present & ~pushed;
	masks->frame_links &= present & ~pushed;
	const struct block_masks before = *masks;

	struct sifted sifted = scan_block(edits, start);
	uint64_t changed = (sifted.changed | pushed) & present;
	uint64_t addresses = edits->filter ? sifted.addresses : present;
	uint64_t to_classify = (changed | pushed << 1 | edits->recheck_next) &
			       (addresses | before.kept);
	classify_block(edits, start, to_classify, addresses, masks);
	edits->recheck_next =
		(pushed | (before.frame_links ^ masks->frame_links)) >> 63;
	return (struct change){ masks->kept & (changed | ~before.kept),
				before.kept & ~masks->kept };
}

// Returns the first block from `start` on that may have changed. Most of a deep
// stack is unchanged, so this comparison is most of what a deep sample costs.
static size_t next_block(const struct edits *edits, size_t start)
{
	const struct segment_shadow *shadow = edits->shadow;
	if (start < edits->old_first || edits->recheck_next)
		return start;
	return start +
	       BLOCK_WORDS * edits->scanner->equal_blocks(
				     edits->words + (start - edits->first),
				     shadow->words + start,
				     (shadow->capacity - start) / BLOCK_WORDS);
}

static inline void write_op(struct edits *edits, enum stack_op op, size_t at)
{
	writer_varint(&edits->out, stack_edit_head(op, at - edits->position));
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

// Writes a block's edits. A single DROP covers all the dropped words up to the
// next word that is kept, since the words between them are unknown to the
// decoder already.
static void write_change(struct edits *edits, size_t start,
			 struct change change)
{
	const struct block_masks *masks =
		&edits->shadow->masks[start / BLOCK_WORDS];
	for (uint64_t left = change.stored | change.dropped; left;) {
		unsigned i = __builtin_ctzll(left);
		uint64_t bit = 1ULL << i;
		if (change.stored & bit) {
			write_word(edits, start + i, masks->links & bit);
			left ^= bit;
			continue;
		}
		uint64_t above = masks->kept & -bit;
		uint64_t run = left & ((above & -above) - 1);
		unsigned end = BLOCK_WORDS - __builtin_clzll(run);
		write_op(edits, STACK_OP_DROP, start + i);
		writer_varint(&edits->out, end - i);
		edits->position = start + end;
		left ^= run;
	}
}

// Tells the decoder to forget every word below position `end`, if it has any
// there, and then writes each of those words that is kept.
static void rewrite_below(struct edits *edits, size_t end)
{
	if (end > edits->old_first)
		writer_varint(
			&edits->out,
			stack_edit_head(STACK_OP_END,
					edits->shadow->capacity - end + 1));
	for (size_t start = ALIGN_DOWN(edits->first, BLOCK_WORDS); start < end;
	     start += BLOCK_WORDS) {
		uint64_t kept = edits->shadow->masks[start / BLOCK_WORDS].kept;
		write_change(
			edits, start,
			(struct change){ kept & bits_below(start, end), 0 });
	}
}

// Finds where the changed inner frames end, and writes them whole. That needs
// no DROP for the frames that they replace, and the same call path then gives
// the same bytes in each sample, which compresses well. Returns the first block
// that is still to be encoded.
static size_t write_inner_frames(struct edits *edits)
{
	const struct segment_shadow *shadow = edits->shadow;
	size_t start = ALIGN_DOWN(edits->first, BLOCK_WORDS), end = 0;
	int repeats = 0;
	for (; start < shadow->capacity; start += BLOCK_WORDS) {
		struct change change = update_block(edits, start);
		uint64_t edited = change.stored | change.dropped;
		uint64_t same =
			shadow->masks[start / BLOCK_WORDS].kept & ~edited;
		size_t block_end =
			edited ? start + BLOCK_WORDS - __builtin_clzll(edited)
			       : start;
		uint64_t inside = bits_below(start, block_end);
		if (repeats + __builtin_popcountll(same & inside) >
			    MAX_REPEATS ||
		    (!edited &&
		     start > MAX(end, edits->old_first) + MAX_GAP_WORDS)) {
			rewrite_below(edits, end);
			write_change(edits, start, change);
			return start + BLOCK_WORDS;
		}
		repeats = (edited ? 0 : repeats) +
			  __builtin_popcountll(same & ~inside);
		end = edited ? block_end : end;
	}
	rewrite_below(edits, end);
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

	// A key segment depends on no earlier one. It is needed at first, and
	// whenever the top has moved, as when the thread is on another stack.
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
