// analyzer/input/traced.h: what the tracers add to an experiment.
//
// Their events come as samples. A heap sample stands for the blocks of one size
// that one stack allocated within a short time.
#ifndef ERPROF_TRACED_H
#define ERPROF_TRACED_H

#include <stdbool.h>

#include "common/base/vector.h"
#include "common/safe/recording/trace.h"

// Sources of weights, which exist only in the analyzer.
enum traced_source {
	TRACED_ALLOCATED_BYTES = 1024,
	TRACED_ALLOCATIONS,
	TRACED_LEAKED_BYTES,
	TRACED_LEAKS,
	TRACED_PEAK_BYTES,
	TRACED_TEMPORARIES,

	TRACED_WAIT_NS,
	TRACED_WAITS,
	TRACED_CAUSED_WAIT_NS,

	// Each type of I/O has its time, calls and bytes from here on.
	TRACED_FIRST_IO,
};

enum io_measure {
	IO_TIME,
	IO_CALLS,
	IO_BYTES,
	IO_MEASURE_COUNT
};

#define TRACED_IO(type, measure) \
	(TRACED_FIRST_IO + (type)*IO_MEASURE_COUNT + (measure))

// The `detail` of a traced sample says which block size, lock or file it
// concerns. Its two low bits are one of these, and the rest is a number.
enum detail_kind {
	DETAIL_NONE,
	DETAIL_BLOCK_SIZE,
	DETAIL_LOCK, // Indexes the experiment's locks.
	DETAIL_FILE, // Indexes the experiment's files.
};

static inline uint64_t detail_make(enum detail_kind kind, uint64_t number)
{
	return number << 2 | kind;
}

static inline enum detail_kind detail_kind_of(uint64_t detail)
{
	return detail & 3;
}

static inline uint64_t detail_number(uint64_t detail)
{
	return detail >> 2;
}

struct traced_lock {
	uint32_t image;
	enum lock_type type;
	uint64_t address;
};

// One use of a descriptor, from its opening to its closing.
struct traced_file {
	uint32_t image;
	int fd; // -1 for a path that could not be opened.
	const char *name;
};

struct heap_size {
	uint64_t time_ns;
	uint64_t bytes; // The most that was live until the next entry.
};

// How the heap of one image grew and shrank. Blocks that it inherited at a fork
// are not counted.
struct heap_history {
	uint32_t image;
	struct heap_size peak;
	VECTOR(struct heap_size) sizes; // In order of time.
};

struct traced {
	VECTOR(struct traced_lock) locks;
	VECTOR(struct traced_file) files;
	VECTOR(struct heap_history) heaps;
	// Totals, to set against the kernel's own figures.
	uint64_t calls; // Waits and I/O calls.
	uint64_t read_bytes, written_bytes;
	bool has_stopped; // Recording ended before the program did.
};

#endif
