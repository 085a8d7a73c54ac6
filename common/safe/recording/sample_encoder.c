#include "common/safe/recording/sample_encoder.h"

#include "common/arch/host.h"
#include "common/safe/recording/layout.h"

// A register with a value below this is stored although it is no address: the
// CFI of some hand-written assembly finds its frame through a count in a
// register.
enum {
	SMALL_REGISTER_LIMIT = 4096
};

void sample_encoder_deinit(struct sample_encoder *encoder)
{
	for (size_t i = 0; i < MAX_STACK_SEGMENTS; i++)
		segment_shadow_deinit(&encoder->shadows[i]);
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

// Stores only the registers that unwinding can need. Those that point into a
// stack are stored as differences from the first segment, which makes them
// short.
static void write_registers(const struct sample *sample,
			    const struct word_filter *filter,
			    struct writer *out)
{
	const struct registers *regs = &sample->regs;
	const struct arch_facts *host = arch_facts(ARCH_HOST);
	uint64_t essential = 1ULL << host->pc | 1ULL << host->sp |
			     1ULL << host->link_register;

	uint64_t kept = regs->known & essential, links = 0;
	for (uint64_t left = regs->known; left; left &= left - 1) {
		uint64_t value = regs->values[__builtin_ctzll(left)];
		unsigned word_class =
			word_classify(sample, filter, value, false);
		if (word_class || value < SMALL_REGISTER_LIMIT)
			kept |= left & -left;
		if ((word_class & WORD_LINK) && sample->segment_count)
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
		if (i >= encoder->segment_count)
			encoder->shadows[i].top = 0;
		if (!stack_delta_write(&encoder->shadows[i], sample, i, filter,
				       encoder->scanner, out))
			return false;
	}
	encoder->segment_count = sample->segment_count;
	write_registers(sample, filter, out);
	return true;
}
