#include "common/format/sample_encoder.h"

#include <string.h>

#include "common/base/macros.h"
#include "common/format/layout.h"
#include "common/format/stack_ops.h"
#include "common/sys/raw_syscall.h"

enum verdict {
	DROPPED = 0,
	KEPT = 1 << 0,
	LINK = 1 << 1, // Points into a stack.
};

// Some hand-written CFI indexes the stack by a count in a register.
enum {
	SMALL_REGISTER_LIMIT = 4096
};

enum {
	LEAST_SHADOW_WORDS = 8192
};

static size_t shadow_size(size_t capacity)
{
	return capacity * sizeof(uint64_t) +
	       capacity / BLOCK_WORDS * sizeof(struct block_verdicts);
}

void sample_encoder_deinit(struct sample_encoder *encoder)
{
	for (size_t i = 0; i < MAX_STACK_SEGMENTS; i++) {
		struct segment_shadow *shadow = &encoder->shadows[i];
		raw_unmap(shadow->words, shadow_size(shadow->capacity));
	}
	*encoder = (struct sample_encoder){ 0 };
}

void sample_encoder_forget_stacks(struct sample_encoder *encoder)
{
	encoder->segment_count = 0;
}

void sample_encoder_reset(struct sample_encoder *encoder)
{
	encoder->time_ns = 0;
	encoder->tid = 0;
	sample_encoder_forget_stacks(encoder);
}

// Leaves the shadow empty.
static bool shadow_grow(struct segment_shadow *shadow, size_t word_count)
{
	size_t capacity =
		ALIGN_UP(MAX(LEAST_SHADOW_WORDS, word_count * 2), BLOCK_WORDS);
	uint64_t *words = raw_allocate(shadow_size(capacity));
	if (!words)
		return false;
	raw_unmap(shadow->words, shadow_size(shadow->capacity));
	*shadow = (struct segment_shadow){
		.capacity = capacity,
		.words = words,
		.verdicts = (struct block_verdicts *)(words + capacity),
	};
	return true;
}

static bool in_segments(const struct sample *sample, uint64_t value)
{
	for (size_t i = 0; i < sample->segment_count; i++) {
		const struct stack_segment *segment = &sample->segments[i];
		if (value - segment->address <= segment->word_count * 8)
			return true;
	}
	return false;
}

// The word after a frame link is kept even where it points to no known code: in
// a chain of frame pointers it is the return address, perhaps into JIT code.
static inline unsigned judge(const struct sample *sample,
			     const struct word_filter *filter, uint64_t value,
			     bool follows_link)
{
	if (!filter)
		return in_segments(sample, value) ? KEPT | LINK : KEPT;

	uint64_t address = value & ~filter->signature_mask;
	if (!may_be_address(address))
		return DROPPED;
	if ((value >= filter->stack_low && value < filter->stack_high) ||
	    in_segments(sample, value))
		return KEPT | LINK;
	// Asked first, since the answer also makes the object known.
	if (filter->is_code(filter->context, address))
		return KEPT;
	return follows_link ? KEPT : DROPPED;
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
// becomes or ceases to be a frame link. Returns the links that it found.
static uint64_t judge_block(const struct edits *edits, size_t start,
			    uint64_t doubted, uint64_t addresses,
			    struct block_verdicts *verdicts)
{
	const uint64_t *words = edits->shadow->words + start;
	uint64_t first_follows =
		start > edits->first ? verdicts[-1].frame_links >> 63 : 0;
	struct block_verdicts now = *verdicts;
	uint64_t links = 0;
	while (doubted) {
		unsigned i = __builtin_ctzll(doubted);
		uint64_t bit = 1ULL << i;
		unsigned verdict =
			judge(edits->sample, edits->filter, words[i],
			      (now.frame_links << 1 | first_follows) & bit);
		uint64_t link = verdict & LINK ? bit : 0;
		uint64_t frame_link =
			may_link_frames(edits, start + i, words[i]) ? link : 0;
		uint64_t flipped = (now.frame_links & bit) ^ frame_link;
		links |= link;
		now.kept = (now.kept & ~bit) | (verdict ? bit : 0);
		now.frame_links ^= flipped;
		doubted = (doubted ^ bit) | (flipped << 1 & addresses);
	}
	*verdicts = now;
	return links;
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

// One edit drops all that is `dropped` up to the next word that is `kept`.
static void write_block(struct edits *edits, size_t start, uint64_t stored,
			uint64_t dropped, uint64_t kept, uint64_t links)
{
	for (uint64_t left = stored | dropped; left;) {
		unsigned i = __builtin_ctzll(left);
		uint64_t bit = 1ULL << i;
		if (stored & bit) {
			write_word(edits, start + i, links & bit);
			left ^= bit;
			continue;
		}
		uint64_t above = kept & -bit;
		uint64_t run = left & ((above & -above) - 1);
		unsigned end = BLOCK_WORDS - __builtin_clzll(run);
		write_op(edits, STACK_OP_DROP, start + i);
		writer_varint(&edits->out, end - i);
		edits->position = start + end;
		left ^= run;
	}
}

// True if the word after the block must be judged anew, as `doubts_first` says
// of the block's first.
static bool edit_block(struct edits *edits, size_t start, bool doubts_first)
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
	uint64_t doubted = (changed | fresh << 1 | doubts_first) &
			   (addresses | before.kept);
	uint64_t links =
		judge_block(edits, start, doubted, addresses, verdicts);

	uint64_t kept = verdicts->kept;
	write_block(edits, start, kept & (changed | ~before.kept),
		    before.kept & ~kept, kept, links);
	return (fresh | (before.frame_links ^ verdicts->frame_links)) >> 63;
}

static void write_edits(struct edits *edits)
{
	const struct segment_shadow *shadow = edits->shadow;
	bool doubts_first = false;
	for (size_t start = ALIGN_DOWN(edits->first, BLOCK_WORDS);
	     start < shadow->capacity; start += BLOCK_WORDS) {
		// Most of a deep stack is as it was, so this is most of its
		// cost.
		if (start >= edits->old_first && !doubts_first) {
			start += BLOCK_WORDS *
				 edits->scanner->equal_blocks(
					 edits->words + (start - edits->first),
					 shadow->words + start,
					 (shadow->capacity - start) /
						 BLOCK_WORDS);
			if (start == shadow->capacity)
				break;
		}
		doubts_first = edit_block(edits, start, doubts_first);
	}
	writer_u8(&edits->out, STACK_OP_END);
}

static bool write_segment(struct sample_encoder *encoder, size_t index,
			  const struct sample *sample,
			  const struct word_filter *filter, struct writer *out)
{
	const struct stack_segment *segment = &sample->segments[index];
	struct segment_shadow *shadow = &encoder->shadows[index];
	if ((!shadow->words || segment->word_count > shadow->capacity) &&
	    !shadow_grow(shadow, segment->word_count))
		return false;

	uint64_t top = segment->address + segment->word_count * 8;
	bool is_key = index >= encoder->segment_count || top != shadow->top;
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
		.scanner = encoder->scanner,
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

static void write_registers(const struct sample *sample,
			    const struct word_filter *filter,
			    struct writer *out)
{
	const struct registers *regs = &sample->regs;
	uint64_t essential =
		1ULL << arch_pc(ARCH_HOST) | 1ULL << arch_sp(ARCH_HOST);
	if (ARCH_HOST == ARCH_AARCH64)
		essential |= 1ULL << AARCH64_LR;

	uint64_t kept = regs->known & essential, links = 0;
	for (uint64_t left = regs->known; left; left &= left - 1) {
		uint64_t value = regs->values[__builtin_ctzll(left)];
		unsigned verdict = judge(sample, filter, value, false);
		if (verdict || value < SMALL_REGISTER_LIMIT)
			kept |= left & -left;
		if ((verdict & LINK) && sample->segment_count)
			links |= left & -left;
	}

	writer_varint(out, kept);
	writer_varint(out, links);
	for (uint64_t left = kept; left; left &= left - 1) {
		uint64_t value = regs->values[__builtin_ctzll(left)];
		if (links & left & -left)
			writer_difference(out, sample->segments[0].address,
					  value);
		else
			writer_varint(out, value);
	}
}

bool sample_encode(struct sample_encoder *encoder, const struct sample *sample,
		   const struct word_filter *filter, struct writer *out)
{
	if (!encoder->scanner)
		encoder->scanner = stack_scanners()[0];
	writer_varint(out, RECORD_SAMPLE);
	writer_difference(out, encoder->time_ns, sample->time_ns);
	writer_difference(out, encoder->tid, sample->tid);
	encoder->time_ns = sample->time_ns;
	encoder->tid = sample->tid;
	writer_varint(out, sample->cpu);
	writer_varint(out, sample->flags);

	writer_varint(out, sample->weight_count);
	for (size_t i = 0; i < sample->weight_count; i++) {
		writer_varint(out, sample->weights[i].source);
		writer_varint(out, sample->weights[i].value);
	}
	writer_varint(out, sample->pc_count);
	for (size_t i = 0; i < sample->pc_count; i++)
		writer_difference(out, i ? sample->pcs[i - 1] : 0,
				  sample->pcs[i]);

	writer_varint(out, sample->segment_count);
	for (size_t i = 0; i < sample->segment_count; i++) {
		if (!write_segment(encoder, i, sample, filter, out))
			return false;
	}
	encoder->segment_count = sample->segment_count;
	write_registers(sample, filter, out);
	return true;
}
