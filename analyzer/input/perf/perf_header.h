// analyzer/input/perf/perf_header.h: what perf.data says about its events, its
// host and its binaries.
//
// A normal file keeps this in sections before and after its records. One that
// perf wrote to a pipe has it in records of perf's own types. Strings are
// borrowed from the file.
#ifndef ERPROF_PERF_HEADER_H
#define ERPROF_PERF_HEADER_H

#include "analyzer/input/experiment.h"
#include "analyzer/input/perf/perf_record.h"
#include "common/base/string_table.h"

struct perf_event {
	struct perf_event_attr attr;
	const char *name; // NULL if the file has none.
	bool has_samples;
	bool is_cpu_time; // Its samples count towards "totalcpu".
	uint32_t source; // Of its weights; for the clock, of its user time.
	// On a hybrid CPU its weights also go to this source, which adds up the
	// kinds of core. 0 for any other event.
	uint32_t sum_source;
};

// The event of 'perf record --off-cpu', whose periods are nanoseconds.
static inline bool perf_event_is_off_cpu(const struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT && event->name &&
	       strcmp(event->name, "offcpu-time") == 0;
}

// Whether the CPU recorded the callers, as with '--call-graph lbr'.
static inline bool perf_event_has_lbr_stacks(const struct perf_event *event)
{
	return (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK) &&
	       (event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

struct perf_header {
	VECTOR(struct perf_event) events;
	struct index_map event_by_id;
	VECTOR(struct fact) facts;
	VECTOR(const char *) command_line; // Of perf itself.
	struct string_table binaries;
	VECTOR(struct bytes) build_ids; // One for each of `binaries`.
	uint32_t cpu_count;
	bool is_unfinished, is_cut;
};

void perf_header_deinit(struct perf_header *header);

bool perf_header_has_magic(struct bytes file);

// Reads the sections, if there are any, and finds the file's records.
struct error *perf_header_read(struct perf_header *header, struct bytes file,
			       struct bytes *records_ret);

// Takes in one of perf's own records, if it describes the file.
struct error *perf_header_add(struct perf_header *header,
			      struct kernel_record record);

// The event of a kernel's record; NULL if that cannot be told.
struct perf_event *perf_header_event(const struct perf_header *header,
				     const struct kernel_record *record);

#endif
