// analyzer/input/perf/perf_sample.h: a sample of perf.data, as one of ours.
#ifndef ERPROF_PERF_SAMPLE_H
#define ERPROF_PERF_SAMPLE_H

#include "analyzer/input/perf/perf_header.h"

// Room for what a sample points to. A record is smaller than either array.
struct perf_sample_buffer {
	struct sample sample;
	uint64_t pcs[(UINT16_MAX + 1) / 8];
	uint64_t aligned_record[(UINT16_MAX + 1) / 8];
};

// Reads the record's id, and fills `ret->sample`, which may borrow from the
// record. False for damage.
bool perf_sample_read(const struct perf_event *event, enum arch arch,
		      struct kernel_record *record,
		      struct perf_sample_buffer *ret);

#endif
