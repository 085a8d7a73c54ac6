#include "common/format/stack_buffer.h"

#include <string.h>

#include "common/base/alloc.h"
#include "common/safe/recording/sample.h"

void stack_buffer_deinit(struct stack_buffer *buffer)
{
	free(buffer->words);
	free(buffer->touched);
	*buffer = (struct stack_buffer){ 0 };
}

static void make_unknown(uint64_t *words, size_t start, size_t end)
{
	for (size_t i = start; i < end; i++)
		words[i] = STACK_WORD_UNKNOWN;
}

void stack_buffer_forget(struct stack_buffer *buffer, size_t start, size_t end)
{
	if (end - start < STACK_PAGE_WORDS) {
		make_unknown(buffer->words, start, end);
		return;
	}
	size_t low = ALIGN_UP(start, STACK_PAGE_WORDS);
	size_t high = ALIGN_DOWN(end, STACK_PAGE_WORDS);
	make_unknown(buffer->words, start, low);
	make_unknown(buffer->words, high, end);
	// Of the whole pages in the range, only those that were written to need
	// clearing.
	uint8_t *page = buffer->touched + low / STACK_PAGE_WORDS;
	uint8_t *last = buffer->touched + high / STACK_PAGE_WORDS;
	while ((page = memchr(page, 1, last - page))) {
		size_t at = (page - buffer->touched) * STACK_PAGE_WORDS;
		make_unknown(buffer->words, at, at + STACK_PAGE_WORDS);
		*page++ = 0;
	}
}

static void grow(struct stack_buffer *buffer, size_t count, size_t kept)
{
	size_t capacity = MIN(MAX_SEGMENT_WORDS,
			      ALIGN_UP(count * 2 + 1, STACK_PAGE_WORDS));
	struct stack_buffer grown = {
		.words = XNEWVEC(uint64_t, capacity),
		.touched = XCNEWVEC(uint8_t, capacity / STACK_PAGE_WORDS),
		.capacity = capacity,
	};
	make_unknown(grown.words, 0, capacity - kept);
	for (size_t i = 1; buffer->words && i <= kept; i++)
		stack_buffer_set(&grown, capacity - i,
				 buffer->words[buffer->capacity - i]);
	stack_buffer_deinit(buffer);
	*buffer = grown;
}

void stack_buffer_resize(struct stack_buffer *buffer, size_t count, size_t kept)
{
	if (!buffer->words || count > buffer->capacity)
		grow(buffer, count, kept);
	else
		stack_buffer_forget(buffer, buffer->first,
				    buffer->capacity - kept);
	buffer->first = buffer->capacity - count;
}
