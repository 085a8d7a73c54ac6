// collector/tracers/heap_mappings.h: the anonymous memory that the program has
// mapped for itself, recorded as blocks of the heap.
//
// Call the functions that record a change after its system call has succeeded.
// Sizes are rounded up to whole pages. They keep errno, and are
// async-signal-safe but for mappings_start().
#ifndef ERPROF_TRACERS_HEAP_MAPPINGS_H
#define ERPROF_TRACERS_HEAP_MAPPINGS_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum mapping_use {
	MAPPING_OTHER, // A file, or an allocator's memory.
	MAPPING_RESERVED, // It is not counted until it becomes writable.
	MAPPING_ALLOCATED,
};

// The other functions do nothing until this has been called.
void mappings_start(void);

// The new mapping replaces whatever was there.
void mappings_add(const void *start, size_t size, enum mapping_use use);

// Another thread may map the same addresses as soon as they are free. So take
// the serial number before the system call: later mappings are not removed.
uint64_t mappings_serial(void);
void mappings_remove(const void *start, size_t size, uint64_t serial);

// The reserved pages in this range become one new block.
void mappings_commit(const void *start, size_t size);
// The allocated pages in this range are freed, and stay reserved.
void mappings_decommit(const void *start, size_t size);

enum mapping_use mappings_use_at(const void *address);

#pragma GCC visibility pop

#endif
