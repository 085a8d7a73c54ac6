// common/safe/descriptor/descriptor.h: what to collect, as one string.
//
// `collect` prints it into SP_COLLECTOR_PARAMS and the manifest; the preload
// library and `analyze` parse it. Nothing here allocates or uses stdio.
#ifndef ERPROF_DESCRIPTOR_H
#define ERPROF_DESCRIPTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/safe/writer.h"

struct perf_event_attr;

enum {
	// Enough for all of a CPU's studies. Sets of them are 64-bit masks.
	MAX_COUNTERS = 48,
	// On a hybrid CPU a counter has one entry for each kind of core, so
	// fewer counters fit there.
	MAX_COUNTER_ENTRIES = MAX_COUNTERS,
	MAX_COUNTER_NAME = 256, // With the NUL.
	MAX_DESCRIPTOR_SIZE = 65536,
	MAX_HEAP_SAMPLE_BYTES = 1 << 28,
	// What -s on leaves out: calls that did not have to wait after all.
	USUAL_LOCK_THRESHOLD_US = 1,
};

struct counter_entry {
	char name[MAX_COUNTER_NAME]; // As typed; the metric's name.
	char int_name[MAX_COUNTER_NAME]; // As the tables know it.
	bool use_perf_event_type; // False: `int_name` is a raw code.
	uint32_t type;
	uint64_t config, config1, config2;
	bool count_user, count_kernel;
	uint8_t precise_ip; // The most that is worth asking for.
	int32_t reg; // -1 for any.
	uint64_t period; // Events a sample, at the start.
	uint64_t min_time_ns; // Wanted between samples; 0 fixes the period.
	uint32_t tag; // Below MAX_COUNTERS. Entries of one tag are one metric.
	int32_t timecvt;
	uint32_t memop;
};

enum follow_mode {
	FOLLOW_OFF,
	FOLLOW_ON,
	FOLLOW_MATCHING
};

// All zeros collects nothing.
struct descriptor {
	uint32_t clock_period_us; // p: 0 for no clock.
	bool default_counters; // h:*
	int sample_signal; // g:
	int pause_signal; // d:
	bool start_paused;
	uint64_t window_start_ms, window_end_ms; // t: an end of 0 is the exit.
	uint32_t usage_period_s; // S:
	uint64_t size_limit_mb; // L:
	enum follow_mode follow; // F:
	bool trace_locks; // s:
	int32_t lock_threshold_us; // -1 for the usual one.
	uint32_t lock_scope; // 1 native, 2 Java, 3 both.
	bool trace_heap; // H:
	uint32_t heap_sample_bytes; // 0 for every allocation.
	bool trace_io; // i:
	bool java; // j:
	char archive[16]; // a: the word of -a, or empty.
	bool wall; // w: elapsed time too.
	bool unfiltered; // u: keep every stack word and register.
	// Last, so that the pages of unused entries are never touched.
	size_t counter_count;
	struct counter_entry counters[MAX_COUNTER_ENTRIES]; // h:
};

static inline bool descriptor_traces(const struct descriptor *descriptor)
{
	return descriptor->trace_heap || descriptor->trace_locks ||
	       descriptor->trace_io;
}

struct descriptor_fault {
	size_t position; // Of the offending byte, from 0.
	const char *reason; // Static text.
};

// On failure `ret` collects nothing.
bool descriptor_parse(const char *text, struct descriptor *ret,
		      struct descriptor_fault *fault_ret);
// The same, for a descriptor that is all zeros already.
bool descriptor_fill(const char *text, struct descriptor *descriptor,
		     struct descriptor_fault *fault_ret);
void descriptor_print(const struct descriptor *descriptor, struct writer *out);

// Zeroes `ret`, then sets which event it counts, in which modes, and
// `precise_ip`, which a caller that only counts should clear.
void counter_entry_to_attr(const struct counter_entry *entry,
			   struct perf_event_attr *ret);

#endif
