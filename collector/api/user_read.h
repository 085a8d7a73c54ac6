// collector/api/user_read.h: reading a counter without entering the kernel.
#ifndef ERPROF_USER_READ_H
#define ERPROF_USER_READ_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/arch/host.h"

// Gives the event's total. Fails unless the kernel allows it, and the event is
// on the PMU now and has always been: only then are its times not needed.
static inline bool user_read(const volatile struct perf_event_mmap_page *page,
			     uint64_t *ret)
{
	uint32_t sequence;
	do {
		sequence = page->lock;
		__asm__ volatile("" ::: "memory");
		uint32_t index = page->index;
		if (!index || !page->cap_user_rdpmc ||
		    !host_counter_is_readable(index - 1) ||
		    page->time_enabled != page->time_running)
			return false;
		unsigned unused_bits = 64 - page->pmc_width;
		uint64_t shifted = host_read_counter(index - 1) << unused_bits;
		*ret = page->offset + ((int64_t)shifted >> unused_bits);
		__asm__ volatile("" ::: "memory");
	} while (page->lock != sequence);
	return true;
}

#endif
