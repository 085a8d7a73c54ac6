// common/safe/recording/trace.h: the events of the heap, lock and I/O tracers.
//
// A CHUNK_TRACE holds one RECORD_TRACE, whose length grows with every entry;
// what lies beyond it means nothing. It starts with the number of its stream
// and its own number in that stream, from 0. Entries refer to earlier ones of
// the stream, and "differences" are zigzag, from the last value of that field.
#ifndef ERPROF_TRACE_H
#define ERPROF_TRACE_H

#include <stdint.h>

// An entry is a varint whose low bits are one of these, and then its fields.
// Heap entries are numbered 0, 1, ... across all the streams of an image.
enum trace_form {
	TRACE_FORM_ALLOCATE, // The upper bits are the kind of block.
	TRACE_FORM_FREE, // The same; its slice has the current slice's number.
	TRACE_FORM_FREE_OLD, // The same; then its slice, as a difference.
	// The upper bits are an operation and, below it, its count of varints.
	TRACE_FORM_GENERAL,
};

enum {
	TRACE_FORM_BITS = 2,
	TRACE_COUNT_BITS = 3,
	MAX_TRACE_FIELDS = 6,
	TRACE_COUNT_TEXT = 7, // In place of a count: a length, and those bytes.
	MAX_TRACE_TEXT = 2048,
	MAX_TRACE_FRAMES = 4096,
};

// A thread's heap events share the time of their slice, which lasts a hundredth
// of the process's age, within these bounds.
#define SHORTEST_HEAP_SLICE_NS 10000000ULL
#define LONGEST_HEAP_SLICE_NS 100000000ULL

// A reader skips operations and trailing fields that it does not know.
enum trace_operation {
	TRACE_FREE_LAST, // Frees what the stream allocated last.
	TRACE_SKIP, // How many heap entries other streams have here.
	// The next stack: how far back its parent is, and the difference of its
	// return address from the parent's.
	TRACE_FRAME,
	// A kind of block: its number in the image (a difference), how far its
	// stack is before the newest, its size, and the bytes that a sampled
	// one stands for (else 0).
	TRACE_KIND,
	TRACE_THREAD, // The tid, from here on.
	TRACE_SLICE, // The time (a difference) of the next slice; from 1.
	// Its end (a difference), duration, stack, the address of the lock (a
	// difference), enum lock_type, and whether it is a futex that is used
	// as a mutex.
	TRACE_WAIT,
	// Of a mutex that others want: time (a difference), stack, address (a
	// difference), and how long before that time it really happened: an
	// entry is never dated before the mappings of its stack. Then its enum
	// lock_type.
	TRACE_RELEASE,
	TRACE_NAME, // Text, for the next TRACE_FILE.
	// The next file, from 0: its descriptor plus 1, and a number that tells
	// the uses of that descriptor apart.
	TRACE_FILE,
	// Its end (a difference), duration, stack, file, enum io_type, bytes.
	TRACE_IO,
	// Frees a part of a mapping: its kind of block, its slice, the bytes,
	// and whether they were the last that remained.
	TRACE_FREE_PART,
	// A wait that has not returned: its start, stack, the address of the
	// lock, and enum lock_type. None is a difference, so the writer can
	// take the entry back. With no fields, it cancels the previous one.
	TRACE_PENDING_WAIT,
};

// The stacks that every stream starts with.
enum {
	TRACE_STACK_WHOLE,
	TRACE_STACK_CUT,
	TRACE_FIRST_STACK
};

enum lock_type {
	LOCK_MUTEX,
	LOCK_RWLOCK,
	LOCK_CONDITION,
	LOCK_SEMAPHORE,
	LOCK_BARRIER,
	LOCK_THREAD,
	LOCK_FUTEX,
	LOCK_TYPE_COUNT
};

enum io_type {
	IO_READ,
	IO_WRITE,
	IO_OTHER,
	IO_ERROR,
	IO_TYPE_COUNT
};

// Makes `*last` the new value.
static inline uint64_t trace_difference(uint64_t *last, uint64_t value)
{
	uint64_t difference = value - *last;
	*last = value;
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t trace_advance(uint64_t *last, uint64_t difference)
{
	return *last += (difference >> 1) ^ -(difference & 1);
}

#endif
