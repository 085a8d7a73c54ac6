// analyzer/unwind/stack_memory.h: the stack words that a sample holds.
#ifndef ERPROF_STACK_MEMORY_H
#define ERPROF_STACK_MEMORY_H

#include "common/safe/macros.h"
#include "common/safe/recording/sample.h"

struct stack_memory {
	const struct sample *sample;
	uint64_t lowest_read; // Lowered by every attempt to read.
};

enum word_status {
	WORD_KNOWN,
	// The collector left it out, since it pointed neither to code nor to
	// the stack.
	WORD_DROPPED,
	WORD_ABSENT, // The sample does not cover this address.
};

static inline const uint64_t *stack_word_at(const struct sample *sample,
					    uint64_t address)
{
	for (size_t i = 0; i < sample->segment_count; i++) {
		const struct stack_segment *segment = &sample->segments[i];
		uint64_t index = (address - segment->address) / 8;
		if (index < segment->word_count)
			return &segment->words[index];
	}
	return NULL;
}

static inline enum word_status stack_read(struct stack_memory *memory,
					  uint64_t address, uint64_t *ret)
{
	memory->lowest_read = MIN(memory->lowest_read, address);
	const uint64_t *word = stack_word_at(memory->sample, address);
	if (!word || address % 8)
		return WORD_ABSENT;
	*ret = *word;
	return *word == STACK_WORD_UNKNOWN ? WORD_DROPPED : WORD_KNOWN;
}

#endif
