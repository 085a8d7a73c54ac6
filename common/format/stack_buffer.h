// common/format/stack_buffer.h: the words of a stack segment, as it is rebuilt.
//
// The words in use are the last ones, since a stack grows downwards. Those
// before them are unknown, so growing costs nothing; and forgetting costs what
// was set, not what it spans.
#ifndef ERPROF_STACK_BUFFER_H
#define ERPROF_STACK_BUFFER_H

#include <stddef.h>
#include <stdint.h>

enum {
	STACK_PAGE_WORDS = 256
};

// All zeros is an empty buffer.
struct stack_buffer {
	uint64_t *words;
	uint8_t *touched; // For each page: it may have a known word.
	size_t capacity;
	size_t first; // The position of the first word in use.
};

void stack_buffer_deinit(struct stack_buffer *buffer);

// Leaves `count` words in use. The last `kept` are as they were, and the rest
// unknown.
void stack_buffer_resize(struct stack_buffer *buffer, size_t count,
			 size_t kept);

// The positions from `start` up to `end` become unknown.
void stack_buffer_forget(struct stack_buffer *buffer, size_t start, size_t end);

static inline void stack_buffer_set(const struct stack_buffer *buffer,
				    size_t position, uint64_t value)
{
	buffer->words[position] = value;
	buffer->touched[position / STACK_PAGE_WORDS] = 1;
}

#endif
