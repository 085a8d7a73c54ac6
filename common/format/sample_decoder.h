// common/format/sample_decoder.h: rebuilds stored samples, in order.
//
// A sample is valid until the decoder's next call.
#ifndef ERPROF_SAMPLE_DECODER_H
#define ERPROF_SAMPLE_DECODER_H

#include "common/safe/reader.h"
#include "common/safe/recording/sample.h"

struct sample_decoder;

struct sample_decoder *sample_decoder_create(void);
void sample_decoder_destroy(struct sample_decoder *decoder); // Accepts NULL.

// Call at the start of each chunk.
void sample_decoder_reset(struct sample_decoder *decoder);

// `record` has the type RECORD_SAMPLE. NULL means damage, which spoils the rest
// of the chunk too.
const struct sample *sample_decode(struct sample_decoder *decoder,
				   struct bytes record);

// `image` is the number that the sample's chunk had.
typedef void sample_visitor(void *context, uint32_t image,
			    const struct sample *sample);

// Visits all the samples that are stored in the form of sample_columns.h. False
// means damage.
bool sample_decode_columns(struct sample_decoder *decoder, struct bytes stored,
			   sample_visitor *visit, void *context);

#endif
