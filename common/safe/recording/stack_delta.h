// common/safe/recording/stack_delta.h: a stack segment, as edits to the
// previous one.
//
// Async-signal-safe.
#ifndef ERPROF_STACK_DELTA_H
#define ERPROF_STACK_DELTA_H

#include "common/safe/recording/word_filter.h"
#include "common/safe/writer.h"

// What the filter said of the 64 words of a block, with a bit for each.
struct block_masks {
	uint64_t kept;
	uint64_t frame_links; // May be a saved frame pointer.
	uint64_t links; // Kept, and points into a stack.
};

// What a segment held at the previous sample. Both arrays end at its top.
struct segment_shadow {
	uint64_t top; // The address after the last word; 0 asks for a key.
	size_t word_count;
	size_t capacity;
	uint64_t *words;
	struct block_masks *masks;
};

void segment_shadow_deinit(struct segment_shadow *shadow);

// Writes the sample's segment `index`, and makes `shadow` its copy. A NULL
// `filter` keeps everything. False if there is no memory.
bool stack_delta_write(struct segment_shadow *shadow,
		       const struct sample *sample, size_t index,
		       const struct word_filter *filter,
		       const struct stack_scanner *scanner, struct writer *out);

#endif
