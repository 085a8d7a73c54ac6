// analyzer/input/perf/perf_sample.h: a sample of perf.data, as one of ours.
#ifndef ERPROF_PERF_SAMPLE_H
#define ERPROF_PERF_SAMPLE_H

#include "analyzer/input/perf/perf_deferred.h"
#include "analyzer/input/perf/perf_header.h"

enum {
	MAX_RECORD_WORDS = (UINT16_MAX + 1) / 8
};

// Room for what a sample points to.
struct perf_sample_buffer {
	struct sample sample;
	// The frames come from the sample's record, and a deferred chain's.
	uint64_t pcs[2 * MAX_RECORD_WORDS];
	uint64_t aligned_record[MAX_RECORD_WORDS];
	// User frames that the record holds in some other form than a chain.
	uint64_t user_pcs[MAX_RECORD_WORDS];
};

// Sets the record's thread, time and CPU. False for damage.
bool perf_sample_read_id(const struct perf_event *event,
			 struct kernel_record *record,
			 struct perf_sample_buffer *buffer);

// Does that too, and fills `ret->sample`, which may borrow from the record.
bool perf_sample_read(const struct perf_event *event, enum arch arch,
		      const struct deferred_chains *deferred,
		      struct kernel_record *record,
		      struct perf_sample_buffer *ret);

#endif
