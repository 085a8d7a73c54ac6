// collector/preload/support/own_memory.h: reading addresses that may not be
// mapped.
//
// Async-signal-safe.
#ifndef ERPROF_OWN_MEMORY_H
#define ERPROF_OWN_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// No architecture has smaller pages.
enum {
	SMALLEST_PAGE = 4096
};

bool memory_is_readable(uint64_t address);

// Returns how many bytes it could copy before the first unreadable page.
size_t memory_read(uint64_t address, void *ret, size_t size);

#endif
