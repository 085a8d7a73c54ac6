// collector/engine/ring/buffer.h: reading the ring that the kernel fills on one
// CPU.
#ifndef ERPROF_RING_BUFFER_H
#define ERPROF_RING_BUFFER_H

#include <linux/perf_event.h>

#include "common/safe/reader.h"

// What every event that writes into a ring asks for, with sample_id_all. So a
// record's time and event can be read before its event is known.
#define COMMON_SAMPLE_TYPE \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum {
	MAX_KERNEL_RECORD_SIZE = 65536
};

struct ring_buffer {
	int cpu;
	int fd;
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size; // Of `data`; a power of two.
	uint64_t tail;
};

// The time of the oldest record; UINT64_MAX if there is none.
uint64_t ring_buffer_next_time(const struct ring_buffer *buffer);

// The oldest record, with its header. One that wraps round the end of the ring
// is put together in `scratch`.
struct bytes ring_buffer_peek(const struct ring_buffer *buffer,
			      uint64_t scratch[MAX_KERNEL_RECORD_SIZE / 8]);

// Lets the kernel write over the oldest record.
void ring_buffer_pop(struct ring_buffer *buffer);

#endif
