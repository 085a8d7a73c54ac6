// analyzer/input/trace/heap_replay.h: one image's allocations and frees, in the
// order in which they happened; from that its leaks and its peak.
#ifndef ERPROF_HEAP_REPLAY_H
#define ERPROF_HEAP_REPLAY_H

#include "analyzer/input/trace/trace_log.h"

// A stretch of one thread's time. Heap entries have no time of their own, and
// take that of their slice. Each thread numbers its slices from 1.
struct heap_slice {
	uint64_t time_ns;
	uint32_t number, tid;
};

// The blocks of one kind that were allocated in one slice.
struct cohort {
	struct heap_slice slice;
	uint32_t count, live, temporaries;
	uint64_t live_bytes; // A mapping may be live only in part.
	// What `live_bytes` was when the heap reached peak number
	// `peak_number`. See update_live_at_peak().
	uint64_t bytes_at_peak;
	uint64_t peak_number;
};

// The blocks of one size that one thread allocated from one stack.
struct block_kind {
	uint32_t stack;
	uint64_t size;
	uint64_t weight; // The bytes that a sampled block stands for, or 0.
	uint64_t bytes; // What each block adds to the size of the heap.
	VECTOR(struct cohort) cohorts; // By slice.
};

// Start with { .history.image = I }.
struct heap_replay {
	VECTOR(struct block_kind) kinds;
	struct index_map kind_indexes;
	uint64_t live_bytes;
	uint64_t peak_number; // How often `live_bytes` has set a new record.
	struct heap_history history;
};

// Defines a kind of block. A second definition of the same number is ignored.
void heap_replay_define(struct heap_replay *heap, uint64_t kind, uint32_t stack,
			uint64_t size, uint64_t weight);

// Starts a new entry of the heap's history, unless the time is not later than
// the last entry's.
void heap_replay_advance(struct heap_replay *heap, uint64_t time_ns);

// False if the kind was never defined, or no time has been given yet.
bool heap_replay_allocate(struct heap_replay *heap, uint64_t kind,
			  struct heap_slice slice);

// `slice` is the one in which the block was allocated. A block that the image
// did not allocate was inherited at a fork, and is ignored.
void heap_replay_free(struct heap_replay *heap, uint64_t kind, uint32_t slice,
		      bool is_temporary);

// The same for a part of a block. `is_rest` says that nothing of it remains.
void heap_replay_free_part(struct heap_replay *heap, uint64_t kind,
			   uint32_t slice, uint64_t bytes, bool is_rest);

// Adds an event for each cohort to the log and the history to `traced`, and
// frees the contents of `heap`.
void heap_replay_finish(struct heap_replay *heap, struct trace_log *log,
			struct traced *traced);

#endif
