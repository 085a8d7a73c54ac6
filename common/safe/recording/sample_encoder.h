// common/safe/recording/sample_encoder.h: samples made small.
//
// Only stack words that changed since the previous sample are stored, and of
// those only what unwinding can need. Async-signal-safe.
#ifndef ERPROF_SAMPLE_ENCODER_H
#define ERPROF_SAMPLE_ENCODER_H

#include "common/safe/recording/stack_delta.h"

// All zeros is a new encoder.
struct sample_encoder {
	const struct stack_scanner *scanner; // The fastest, unless it is set.
	uint64_t time_ns;
	uint32_t tid;
	size_t segment_count;
	struct segment_shadow shadows[MAX_STACK_SEGMENTS];
};

void sample_encoder_deinit(struct sample_encoder *encoder);

// For a new chunk: the next sample depends on none before it.
void sample_encoder_reset(struct sample_encoder *encoder);

// For when the filter's answers have changed: every word is classified again.
void sample_encoder_forget_stacks(struct sample_encoder *encoder);

// Writes the type and the sample; a NULL `filter` keeps everything. After a
// failure (no memory) or an overflow of `out`, reset before going on.
bool sample_encode(struct sample_encoder *encoder, const struct sample *sample,
		   const struct word_filter *filter, struct writer *out);

#endif
