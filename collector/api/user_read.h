// collector/api/user_read.h: reading a counter without entering the kernel.
#ifndef ERPROF_USER_READ_H
#define ERPROF_USER_READ_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __aarch64__
// A register's name is part of the instruction.
#define READ_COUNTER(n)                                                       \
	case n:                                                               \
		__asm__ volatile("mrs %0, pmevcntr" #n "_el0" : "=r"(value)); \
		break;
#define READ_FIVE(a, b, c, d, e) \
	READ_COUNTER(a)          \
	READ_COUNTER(b) READ_COUNTER(c) READ_COUNTER(d) READ_COUNTER(e)

enum {
	CYCLE_COUNTER = 31,
	READABLE_COUNTERS = 32
};

static inline uint64_t read_counter_register(uint32_t number)
{
	uint64_t value = 0;
	__asm__ volatile("isb" ::: "memory");
	switch (number) {
		// clang-format off
	READ_FIVE(0, 1, 2, 3, 4) READ_FIVE(5, 6, 7, 8, 9)
	READ_FIVE(10, 11, 12, 13, 14) READ_FIVE(15, 16, 17, 18, 19)
	READ_FIVE(20, 21, 22, 23, 24) READ_FIVE(25, 26, 27, 28, 29)
	READ_COUNTER(30)
			// clang-format on
			case CYCLE_COUNTER
		    : __asm__ volatile("mrs %0, pmccntr_el0"
				       : "=r"(value));
	}
	return value;
}
#else
// Intel's top-down metrics register holds no plain count.
enum {
	METRICS_REGISTER = 1 << 29
};

static inline uint64_t read_counter_register(uint32_t number)
{
	__builtin_ia32_lfence(); // Or it overtakes the work that it measures.
	return __builtin_ia32_rdpmc((int)number);
}
#endif

static inline bool holds_plain_count(uint32_t number)
{
#ifdef __aarch64__
	return number < READABLE_COUNTERS;
#else
	return !(number & METRICS_REGISTER);
#endif
}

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
		    !holds_plain_count(index - 1) ||
		    page->time_enabled != page->time_running)
			return false;
		unsigned unused_bits = 64 - page->pmc_width;
		uint64_t shifted = read_counter_register(index - 1)
				   << unused_bits;
		*ret = page->offset + ((int64_t)shifted >> unused_bits);
		__asm__ volatile("" ::: "memory");
	} while (page->lock != sequence);
	return true;
}

#endif
