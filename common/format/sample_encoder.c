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

// User addresses lie between these on both architectures, unless a program asks
// for more; text, floating-point values and most integers do not.
#define LOWEST_ADDRESS 0x10000ULL
#define ADDRESS_LIMIT (1ULL << 48)

// Some hand-written CFI indexes the stack by a count in a register.
enum {
	SMALL_REGISTER_LIMIT = 4096
};

enum {
	LEAST_SHADOW_WORDS = 8192
};

static size_t shadow_size(size_t capacity)
{
	return capacity * (sizeof(uint64_t) + sizeof(uint8_t));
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
	size_t capacity = MAX(LEAST_SHADOW_WORDS, word_count * 2);
	uint64_t *words = raw_allocate(shadow_size(capacity));
	if (!words)
		return false;
	raw_unmap(shadow->words, shadow_size(shadow->capacity));
	*shadow = (struct segment_shadow){
		.capacity = capacity,
		.words = words,
		.verdicts = (uint8_t *)(words + capacity),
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

// The word after a link is kept even where it points to no known code: in a
// chain of frame pointers it is the return address, perhaps into JIT code.
static inline unsigned judge(const struct sample *sample,
			     const struct word_filter *filter, uint64_t value,
			     bool follows_link)
{
	if (!filter)
		return in_segments(sample, value) ? KEPT | LINK : KEPT;

	uint64_t address = value & ~filter->signature_mask;
	if (address - LOWEST_ADDRESS >= ADDRESS_LIMIT - LOWEST_ADDRESS)
		return DROPPED;
	if ((value >= filter->stack_low && value < filter->stack_high) ||
	    in_segments(sample, value))
		return KEPT | LINK;
	// Asked first, since the answer also makes the object known.
	if (filter->is_code(filter->context, address))
		return KEPT;
	return follows_link ? KEPT : DROPPED;
}

// Most of a deep stack is as it was, so this loop is most of its cost.
static size_t first_difference(const uint64_t *a, const uint64_t *b, size_t at,
			       size_t count)
{
	typedef uint64_t pair
		__attribute__((vector_size(16), aligned(8), may_alias));
	if (a[at] != b[at])
		return at;
	for (; at + 8 <= count; at += 8) {
		const pair *x = (const pair *)(a + at);
		const pair *y = (const pair *)(b + at);
		pair changed = (x[0] ^ y[0]) | (x[1] ^ y[1]) | (x[2] ^ y[2]) |
			       (x[3] ^ y[3]);
		if (changed[0] | changed[1])
			break;
	}
	while (at < count && a[at] == b[at])
		at++;
	return at;
}

struct edits {
	struct writer out;
	size_t position; // After the last word written.
	size_t drop_start, drop_end; // A run that is not written yet.
	uint64_t last_value;
};

static inline void write_op(struct edits *edits, enum stack_op op, size_t at)
{
	writer_varint(&edits->out,
		      (at - edits->position) << STACK_OP_BITS | op);
}

static inline void flush_drops(struct edits *edits)
{
	if (!edits->drop_end)
		return;
	write_op(edits, STACK_OP_DROP, edits->drop_start);
	writer_varint(&edits->out, edits->drop_end - edits->drop_start);
	edits->position = edits->drop_end;
	edits->drop_end = 0;
}

static inline void write_word(struct edits *edits, size_t at, uint64_t address,
			      uint64_t value, bool is_link)
{
	write_op(edits, is_link ? STACK_OP_LINK : STACK_OP_VALUE, at);
	writer_difference(&edits->out, is_link ? address : edits->last_value,
			  value);
	if (!is_link)
		edits->last_value = value;
	edits->position = at + 1;
}

static void write_edits(struct segment_shadow *shadow,
			const struct stack_segment *segment,
			const struct sample *sample,
			const struct word_filter *filter, struct writer *out)
{
	const size_t count = segment->word_count;
	const size_t new_words = count - MIN(count, shadow->word_count);
	const uint64_t *words = segment->words;
	uint64_t *old_words = shadow->words + shadow->capacity - count;
	uint8_t *verdicts = shadow->verdicts + shadow->capacity - count;
	struct edits edits = { .out = *out };

	bool link_changed = false;
	for (size_t at = 0; at < count; at++) {
		if (at >= new_words && !link_changed) {
			size_t next =
				first_difference(words, old_words, at, count);
			if (next == count)
				break;
			if (next != at)
				flush_drops(&edits);
			at = next;
		}

		// Read once: another thread may be writing to this stack.
		uint64_t value = __atomic_load_n(&words[at], __ATOMIC_RELAXED);
		unsigned before = at < new_words ? DROPPED : verdicts[at];
		unsigned now = judge(sample, filter, value,
				     at && (verdicts[at - 1] & LINK));
		if (now & KEPT) {
			flush_drops(&edits);
			if (!(before & KEPT) || value != old_words[at])
				write_word(&edits, at,
					   segment->address + at * 8, value,
					   now & LINK);
		} else if (before & KEPT) {
			if (!edits.drop_end)
				edits.drop_start = at;
			edits.drop_end = at + 1;
		}
		old_words[at] = value;
		verdicts[at] = now;
		link_changed = (now ^ before) & LINK;
	}
	flush_drops(&edits);
	writer_u8(&edits.out, STACK_OP_END);
	shadow->word_count = count;
	*out = edits.out;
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
	write_edits(shadow, segment, sample, filter, out);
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
