#include "common/format/sample_decoder.h"

#include "common/base/vector.h"
#include "common/format/sample_columns.h"
#include "common/format/stack_buffer.h"
#include "common/safe/recording/stack_ops.h"

struct sample_decoder {
	struct sample sample;
	struct stack_buffer buffers[MAX_STACK_SEGMENTS];
	VECTOR(uint64_t) pcs;
	VECTOR(struct stack_edit) dictionary;
};

// Where a sample's fields are read from. With columns, `readers` has a reader
// for each column. Without, it is the one reader of the sample's record.
struct source {
	struct reader *readers;
	bool has_columns;
};

static inline struct reader *column(struct source source,
				    enum sample_column which)
{
	return source.readers + (source.has_columns ? which : 0);
}

struct sample_decoder *sample_decoder_create(void)
{
	return XCNEW(struct sample_decoder);
}

void sample_decoder_destroy(struct sample_decoder *decoder)
{
	if (!decoder)
		return;
	for (size_t i = 0; i < MAX_STACK_SEGMENTS; i++)
		stack_buffer_deinit(&decoder->buffers[i]);
	vector_deinit(&decoder->pcs);
	vector_deinit(&decoder->dictionary);
	free(decoder);
}

void sample_decoder_reset(struct sample_decoder *decoder)
{
	decoder->sample.time_ns = 0;
	decoder->sample.tid = 0;
	decoder->sample.segment_count = 0;
}

static inline bool read_at_most(struct reader *in, uint64_t limit,
				uint64_t *ret)
{
	return reader_varint(in, ret) && *ret <= limit;
}

// The state of applying one segment's edits. It holds a copy of the buffer's
// fields so that the compiler can keep them in registers: it would otherwise
// reload them after each store to a word.
struct editing {
	struct stack_buffer buffer;
	uint64_t origin; // The address of position 0.
	size_t at; // After the last word that was edited.
	// How many words at the segment's top are left from the previous
	// sample.
	size_t kept;
};

static bool keep_only(struct editing *editing, struct stack_buffer *buffer,
		      size_t count)
{
	if (count >= editing->kept)
		return false;
	stack_buffer_forget(buffer, buffer->capacity - editing->kept,
			    buffer->capacity - count);
	editing->kept = count;
	return true;
}

static inline bool apply_edit(struct editing *editing,
			      struct stack_buffer *buffer,
			      const struct stack_edit *edit)
{
	if (edit->op == STACK_OP_END)
		return keep_only(editing, buffer, edit->skipped - 1);
	size_t at = editing->at + edit->skipped;
	if (at >= editing->buffer.capacity)
		return false;
	if (edit->op == STACK_OP_DROP) {
		if (edit->operand > editing->buffer.capacity - at)
			return false;
		editing->at = at + edit->operand;
		stack_buffer_forget(buffer, at, editing->at);
		return true;
	}
	// A link is relative to the word's own address, and a value to 0. The
	// two kinds come in no pattern that a CPU could predict, so the base is
	// chosen with a mask and not a branch.
	uint64_t base = (editing->origin + at * 8) &
			-(uint64_t)(edit->op == STACK_OP_LINK);
	stack_buffer_set(&editing->buffer, at, base + edit->operand);
	editing->at = at + 1;
	return true;
}

static bool apply_inline_edits(struct reader *in, struct stack_buffer *buffer,
			       struct editing *editing)
{
	uint64_t last_value = 0;
	for (struct stack_edit edit; stack_edit_read(in, &last_value, &edit);) {
		if (stack_edit_is_last(&edit))
			return true;
		if (!apply_edit(editing, buffer, &edit))
			return false;
	}
	return false;
}

static bool apply_numbered_edits(const struct sample_decoder *decoder,
				 struct reader *in, struct stack_buffer *buffer,
				 struct editing *editing)
{
	const struct stack_edit *dictionary = decoder->dictionary.items;
	const size_t count = decoder->dictionary.count;
	struct reader numbers = *in;
	for (uint16_t number; reader_u16(&numbers, &number);) {
		if (!number) {
			*in = numbers;
			return true;
		}
		if (number > count ||
		    !apply_edit(editing, buffer, &dictionary[number - 1]))
			return false;
	}
	return false;
}

static bool read_segment(struct sample_decoder *decoder, size_t index,
			 struct source source)
{
	struct reader *in = column(source, COLUMN_SEGMENTS);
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
	struct stack_buffer *buffer = &decoder->buffers[index];
	stack_buffer_resize(buffer, count, kept);
	struct editing editing = { *buffer, top - buffer->capacity * 8,
				   buffer->first, kept };
	in = column(source, COLUMN_EDITS);
	if (source.has_columns
		    ? !apply_numbered_edits(decoder, in, buffer, &editing)
		    : !apply_inline_edits(in, buffer, &editing))
		return false;
	*segment = (struct stack_segment){
		.address = top - count * 8,
		.words = buffer->words + buffer->first,
		.word_count = count,
		.unchanged_words =
			MIN(editing.kept, buffer->capacity - editing.at),
	};
	return true;
}

static bool read_segments(struct sample_decoder *decoder, struct source source)
{
	uint64_t count;
	if (!read_at_most(column(source, COLUMN_HEADS), MAX_STACK_SEGMENTS,
			  &count))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!read_segment(decoder, i, source))
			return false;
	}
	decoder->sample.segment_count = count;
	return true;
}

static bool read_head(struct sample *sample, struct source source)
{
	struct reader *in = column(source, COLUMN_HEADS);
	uint64_t tid, cpu, flags, count, weight_source;
	if (!reader_difference(column(source, COLUMN_TIMES), sample->time_ns,
			       &sample->time_ns) ||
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
		if (!read_at_most(in, UINT32_MAX, &weight_source) ||
		    !reader_varint(in, &sample->weights[i].value))
			return false;
		sample->weights[i].source = weight_source;
	}
	return true;
}

static bool read_pcs(struct sample_decoder *decoder, struct source source)
{
	uint64_t count, pc = 0;
	if (!read_at_most(column(source, COLUMN_HEADS), MAX_SAMPLE_PCS, &count))
		return false;
	vector_reserve(&decoder->pcs, count);
	for (size_t i = 0; i < count; i++) {
		if (!reader_difference(column(source, COLUMN_PCS), pc, &pc))
			return false;
		decoder->pcs.items[i] = pc;
	}
	decoder->sample.pcs = decoder->pcs.items;
	decoder->sample.pc_count = count;
	return true;
}

static bool read_registers(struct sample *sample, struct source source)
{
	struct reader *masks = column(source, COLUMN_REGISTER_MASKS);
	struct registers *regs = &sample->regs;
	uint64_t links;
	if (!read_at_most(masks, (1ULL << MAX_REGISTERS) - 1, &regs->known) ||
	    !reader_varint(masks, &links) || (links && !sample->segment_count))
		return false;
	for (uint64_t left = regs->known; left; left &= left - 1) {
		struct reader *in =
			column(source, left & (left - 1) ? COLUMN_REGISTERS
							 : COLUMN_PC_REGISTER);
		uint64_t *value = &regs->values[__builtin_ctzll(left)];
		uint64_t base = sample->segments[0].address;
		if (links & left & -left ? !reader_difference(in, base, value)
					 : !reader_varint(in, value))
			return false;
	}
	return true;
}

static bool read_sample(struct sample_decoder *decoder, struct source source)
{
	if (read_head(&decoder->sample, source) && read_pcs(decoder, source) &&
	    read_segments(decoder, source) &&
	    read_registers(&decoder->sample, source))
		return true;
	sample_decoder_reset(decoder);
	return false;
}

const struct sample *sample_decode(struct sample_decoder *decoder,
				   struct bytes record)
{
	struct reader in = reader_of(record);
	uint64_t type;
	if (reader_varint(&in, &type) &&
	    read_sample(decoder, (struct source){ &in, false }))
		return &decoder->sample;
	return NULL;
}

static bool read_dictionary(struct sample_decoder *decoder,
			    struct reader *columns)
{
	struct reader *ops = &columns[COLUMN_EDIT_OPS];
	decoder->dictionary.count = 0;
	for (uint64_t previous = 0; reader_left(ops);) {
		struct stack_edit edit;
		if (decoder->dictionary.count == UINT16_MAX ||
		    !stack_edit_read_op(ops, &edit) ||
		    stack_edit_is_last(&edit) ||
		    !reader_difference(&columns[COLUMN_EDIT_OPERANDS], previous,
				       &edit.operand))
			return false;
		previous = edit.operand;
		vector_push(&decoder->dictionary, edit);
	}
	return true;
}

bool sample_decode_columns(struct sample_decoder *decoder, struct bytes stored,
			   sample_visitor *visit, void *context)
{
	struct reader columns[COLUMN_COUNT];
	if (!sample_columns_split(stored, columns) ||
	    !read_dictionary(decoder, columns))
		return false;
	struct reader *chunks = &columns[COLUMN_CHUNKS];
	while (reader_left(chunks)) {
		uint64_t image, count;
		if (!read_at_most(chunks, UINT32_MAX, &image) ||
		    !reader_varint(chunks, &count))
			return false;
		sample_decoder_reset(decoder);
		for (; count; count--) {
			if (!read_sample(decoder,
					 (struct source){ columns, true }))
				return false;
			visit(context, image, &decoder->sample);
		}
	}
	return true;
}
