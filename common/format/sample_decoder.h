// common/format/sample_decoder.h: rebuilds the samples of a chunk, in order.
#ifndef ERPROF_SAMPLE_DECODER_H
#define ERPROF_SAMPLE_DECODER_H

#include "common/base/reader.h"
#include "common/format/sample.h"

struct sample_decoder;

struct sample_decoder *sample_decoder_create(void);
void sample_decoder_destroy(struct sample_decoder *decoder); // Accepts NULL.

// Call at the start of each chunk.
void sample_decoder_reset(struct sample_decoder *decoder);

// `record` has the type RECORD_SAMPLE. The sample is valid until the next call.
// NULL means damage, which spoils the rest of the chunk too.
const struct sample *sample_decode(struct sample_decoder *decoder,
				   struct bytes record);

#endif
