// analyzer/input/trace/heap_replay.h: one image's allocations and frees, in the
// order in which they happened; from that its leaks and its peak.
#ifndef ERPROF_HEAP_REPLAY_H
#define ERPROF_HEAP_REPLAY_H

#include "analyzer/input/trace/trace_log.h"

// A stretch of one thread's time.
struct heap_slice {
	uint64_t time_ns;
	uint32_t number, tid;
};

// The blocks of one kind that were allocated in one slice.
struct cohort {
	struct heap_slice slice;
	uint32_t count, live, temporaries;
	// `live` as it was at the peak of this number. It is brought up to date
	// only before `live` changes.
	uint32_t live_at_peak;
	uint64_t peak_number;
};

struct block_kind {
	uint32_t stack;
	uint64_t size;
	uint64_t weight; // As in TRACE_KIND.
	uint64_t bytes; // That each block adds to the heap.
	VECTOR(struct cohort) cohorts; // By slice.
};

// Start with { .history.image = I }.
struct heap_replay {
	VECTOR(struct block_kind) kinds;
	struct index_map kind_indexes;
	uint64_t live_bytes, peak_number;
	struct heap_history history;
};

void heap_replay_define(struct heap_replay *heap, uint64_t kind, uint32_t stack,
			uint64_t size, uint64_t weight);
void heap_replay_advance(struct heap_replay *heap, uint64_t time_ns);

// False for a kind that was never defined.
bool heap_replay_allocate(struct heap_replay *heap, uint64_t kind,
			  struct heap_slice slice);

// A block that the image did not allocate is its parent's, and is ignored.
void heap_replay_free(struct heap_replay *heap, uint64_t kind, uint32_t slice,
		      bool is_temporary);

// Hands over the results, and frees the rest.
void heap_replay_finish(struct heap_replay *heap, struct trace_log *log,
			struct traced *traced);

#endif
