// common/safe/recording/word_filter.h: which words unwinding can need.
//
// Async-signal-safe.
#ifndef ERPROF_WORD_FILTER_H
#define ERPROF_WORD_FILTER_H

#include "common/safe/recording/sample.h"
#include "common/safe/recording/stack_scan.h"

struct word_filter {
	bool (*is_code)(void *context, uint64_t address);
	void *context;
	uint64_t signature_mask;
	// The thread's whole stack, if known; the segments always count too.
	uint64_t stack_low, stack_high;
};

enum word_class {
	WORD_DROPPED = 0,
	WORD_KEPT = 1 << 0,
	WORD_LINK = 1 << 1, // Points into a stack.
};

static inline bool in_segments(const struct sample *sample, uint64_t value)
{
	for (size_t i = 0; i < sample->segment_count; i++) {
		const struct stack_segment *segment = &sample->segments[i];
		if (value - segment->address <= segment->word_count * 8)
			return true;
	}
	return false;
}

// Returns a mask of enum word_class; a NULL `filter` keeps every word. A frame
// link is a word that may be a saved frame pointer. The word that follows one
// is kept even if it points to no known code, since it would be the return
// address, perhaps into JIT code.
static inline unsigned word_classify(const struct sample *sample,
				     const struct word_filter *filter,
				     uint64_t value, bool follows_link)
{
	if (!filter)
		return in_segments(sample, value) ? WORD_KEPT | WORD_LINK
						  : WORD_KEPT;

	uint64_t address = value & ~filter->signature_mask;
	if (!may_be_address(address))
		return WORD_DROPPED;
	if (value >= filter->stack_low && value < filter->stack_high)
		return WORD_KEPT | WORD_LINK;
	// A library is recorded the first time that is_code() is asked about an
	// address in it. So ask even if the word would be kept anyway. The copy
	// of a fiber's stack can run on into a library that lies above it.
	bool is_code = filter->is_code(filter->context, address);
	if (in_segments(sample, value))
		return WORD_KEPT | WORD_LINK;
	if (is_code)
		return WORD_KEPT;
	return follows_link ? WORD_KEPT : WORD_DROPPED;
}

#endif
