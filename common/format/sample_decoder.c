#include "common/format/sample_decoder.h"

#include "common/base/vector.h"
#include "common/format/stack_ops.h"

// The words in use are the last ones, since a stack grows downwards.
struct segment_buffer {
	uint64_t *words;
	size_t capacity;
};

struct sample_decoder {
	struct sample sample;
	struct segment_buffer buffers[MAX_STACK_SEGMENTS];
	VECTOR(uint64_t) pcs;
};

struct sample_decoder *sample_decoder_create(void)
{
	return XCNEW(struct sample_decoder);
}

void sample_decoder_destroy(struct sample_decoder *decoder)
{
	if (!decoder)
		return;
	for (size_t i = 0; i < MAX_STACK_SEGMENTS; i++)
		free(decoder->buffers[i].words);
	vector_deinit(&decoder->pcs);
	free(decoder);
}

void sample_decoder_reset(struct sample_decoder *decoder)
{
	decoder->sample.time_ns = 0;
	decoder->sample.tid = 0;
	decoder->sample.segment_count = 0;
}

static bool read_at_most(struct reader *in, uint64_t limit, uint64_t *ret)
{
	return reader_varint(in, ret) && *ret <= limit;
}

static void make_unknown(uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		words[i] = STACK_WORD_UNKNOWN;
}

// Returns `count` words, of which the last `kept` are as they were.
static uint64_t *resize(struct segment_buffer *buffer, size_t count,
			size_t kept)
{
	if (!buffer->words || count > buffer->capacity) {
		size_t capacity = MAX(count * 2, 1024);
		uint64_t *words = XNEWVEC(uint64_t, capacity);
		if (buffer->words)
			memcpy(words + capacity - kept,
			       buffer->words + buffer->capacity - kept,
			       kept * sizeof(*words));
		free(buffer->words);
		*buffer = (struct segment_buffer){ words, capacity };
	}
	uint64_t *words = buffer->words + buffer->capacity - count;
	make_unknown(words, count - kept);
	return words;
}

// `*end_ret` is the index after the last word that was edited.
static bool apply_edits(struct reader *in, uint64_t *words, size_t count,
			uint64_t address, size_t *end_ret)
{
	uint64_t last_value = 0, edit, run;
	size_t at = 0;
	while (reader_varint(in, &edit)) {
		enum stack_op op = edit & ((1 << STACK_OP_BITS) - 1);
		if (op == STACK_OP_END) {
			*end_ret = at;
			return true;
		}
		if (edit >> STACK_OP_BITS >= count - at)
			return false;
		at += edit >> STACK_OP_BITS;

		if (op == STACK_OP_DROP) {
			if (!read_at_most(in, count - at, &run))
				return false;
			make_unknown(words + at, run);
			at += run;
		} else if (op == STACK_OP_LINK) {
			if (!reader_difference(in, address + at * 8,
					       &words[at]))
				return false;
			at++;
		} else {
			if (!reader_difference(in, last_value, &last_value))
				return false;
			words[at++] = last_value;
		}
	}
	return false;
}

static bool read_segment(struct sample_decoder *decoder, size_t index,
			 struct reader *in)
{
	struct stack_segment *segment = &decoder->sample.segments[index];
	uint64_t head, top = segment->address + segment->word_count * 8;
	if (!read_at_most(in, MAX_SEGMENT_WORDS * 2 + 1, &head))
		return false;
	size_t count = head >> 1;
	bool is_key = head & 1;
	if (is_key ? !reader_varint(in, &top)
		   : index >= decoder->sample.segment_count)
		return false;
	if (top % 8 || top < count * 8)
		return false;

	size_t kept = is_key ? 0 : MIN(count, segment->word_count);
	uint64_t *words = resize(&decoder->buffers[index], count, kept);
	*segment = (struct stack_segment){ .address = top - count * 8,
					   .words = words,
					   .word_count = count };
	size_t edited;
	if (!apply_edits(in, words, count, segment->address, &edited))
		return false;
	segment->unchanged_words = MIN(kept, count - edited);
	return true;
}

static bool read_segments(struct sample_decoder *decoder, struct reader *in)
{
	uint64_t count;
	if (!read_at_most(in, MAX_STACK_SEGMENTS, &count))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!read_segment(decoder, i, in))
			return false;
	}
	decoder->sample.segment_count = count;
	return true;
}

static bool read_head(struct sample *sample, struct reader *in)
{
	uint64_t tid, cpu, flags, count, source;
	if (!reader_difference(in, sample->time_ns, &sample->time_ns) ||
	    !reader_difference(in, sample->tid, &tid) || tid > UINT32_MAX ||
	    !read_at_most(in, UINT32_MAX, &cpu) ||
	    !read_at_most(in, UINT32_MAX, &flags) ||
	    !read_at_most(in, MAX_SAMPLE_WEIGHTS, &count))
		return false;
	sample->tid = tid;
	sample->cpu = cpu;
	sample->flags = flags;
	sample->weight_count = count;
	for (size_t i = 0; i < count; i++) {
		if (!read_at_most(in, UINT32_MAX, &source) ||
		    !reader_varint(in, &sample->weights[i].value))
			return false;
		sample->weights[i].source = source;
	}
	return true;
}

static bool read_pcs(struct sample_decoder *decoder, struct reader *in)
{
	uint64_t count, pc = 0;
	if (!read_at_most(in, MAX_SAMPLE_PCS, &count))
		return false;
	vector_reserve(&decoder->pcs, count);
	for (size_t i = 0; i < count; i++) {
		if (!reader_difference(in, pc, &pc))
			return false;
		decoder->pcs.items[i] = pc;
	}
	decoder->sample.pcs = decoder->pcs.items;
	decoder->sample.pc_count = count;
	return true;
}

static bool read_registers(struct sample *sample, struct reader *in)
{
	struct registers *regs = &sample->regs;
	uint64_t links;
	if (!read_at_most(in, (1ULL << MAX_REGISTERS) - 1, &regs->known) ||
	    !reader_varint(in, &links) || (links && !sample->segment_count))
		return false;
	for (uint64_t left = regs->known; left; left &= left - 1) {
		uint64_t *value = &regs->values[__builtin_ctzll(left)];
		uint64_t base = sample->segments[0].address;
		if (links & left & -left ? !reader_difference(in, base, value)
					 : !reader_varint(in, value))
			return false;
	}
	return true;
}

const struct sample *sample_decode(struct sample_decoder *decoder,
				   struct bytes record)
{
	struct reader in = reader_of(record);
	uint64_t type;
	if (reader_varint(&in, &type) && read_head(&decoder->sample, &in) &&
	    read_pcs(decoder, &in) && read_segments(decoder, &in) &&
	    read_registers(&decoder->sample, &in))
		return &decoder->sample;
	sample_decoder_reset(decoder);
	return NULL;
}
