#include "collector/engine/ring/buffer.h"

#include <string.h>

#include "common/perf/kernel_record.h"
#include "common/safe/macros.h"

// Returns the word at `offset` in the oldest record. Records and the ring are
// multiples of 8 bytes, so no word wraps round the end of the ring.
static const void *word_at(const struct ring_buffer *buffer, size_t offset)
{
	return buffer->data + ((buffer->tail + offset) & (buffer->size - 1));
}

uint64_t ring_buffer_next_time(const struct ring_buffer *buffer)
{
	if (__atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE) ==
	    buffer->tail)
		return UINT64_MAX;
	size_t offset = kernel_record_time_offset(word_at(buffer, 0),
						  COMMON_SAMPLE_TYPE);
	return *(const uint64_t *)word_at(buffer, offset);
}

struct bytes ring_buffer_peek(const struct ring_buffer *buffer,
			      uint64_t scratch[MAX_KERNEL_RECORD_SIZE / 8])
{
	const struct perf_event_header *header = word_at(buffer, 0);
	const uint8_t *start = (const uint8_t *)header;
	size_t before_end = buffer->data + buffer->size - start;
	if (header->size <= before_end)
		return (struct bytes){ start, header->size };
	memcpy(mempcpy(scratch, start, before_end), buffer->data,
	       header->size - before_end);
	return (struct bytes){ (const uint8_t *)scratch, header->size };
}

void ring_buffer_pop(struct ring_buffer *buffer)
{
	const struct perf_event_header *header = word_at(buffer, 0);
	buffer->tail += MAX(header->size, sizeof(*header));
	__atomic_store_n(&buffer->control->data_tail, buffer->tail,
			 __ATOMIC_RELEASE);
}
