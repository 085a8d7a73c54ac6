// analyzer/input/trace/trace_decoder.h: from the tracers' chunks to their
// events.
//
// Each thread writes a stream of entries, which common/safe/recording/trace.h
// defines. The allocations and frees of an image must be replayed in the order
// in which they happened, so its streams are merged.
#ifndef ERPROF_TRACE_DECODER_H
#define ERPROF_TRACE_DECODER_H

#include "analyzer/input/trace/trace_log.h"

struct trace_chunk {
	uint32_t image;
	uint64_t stream, number;
	struct bytes entries; // Owned.
};

DEFINE_VECTOR(trace_chunks, struct trace_chunk);

// Copies the contents of a CHUNK_TRACE. False if they are damaged.
bool trace_chunks_add(struct trace_chunks *chunks, uint32_t image,
		      struct bytes contents);
void trace_chunks_deinit(struct trace_chunks *chunks);

// Fills `log` and `experiment->traced`. Returns how many bytes were damaged.
uint64_t trace_chunks_decode(struct trace_chunks *chunks,
			     struct experiment *experiment,
			     struct trace_log *log);

#endif
