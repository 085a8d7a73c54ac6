// analyzer/input/perf/perf_sample.h: a sample of perf.data, as one of ours.
#ifndef ERPROF_PERF_SAMPLE_H
#define ERPROF_PERF_SAMPLE_H

#include "analyzer/input/perf/perf_header.h"

// The fields of fixed size, which come first.
struct perf_sample_head {
	uint64_t ip, time_ns, period;
	uint32_t pid, tid;
	uint32_t cpu; // INDEX_NONE unless recorded.
};

bool perf_sample_read_head(const struct perf_event_attr *attr,
			   struct reader *body, struct perf_sample_head *ret);

// Room for what a sample points to. A record is smaller than either array.
struct perf_sample_buffer {
	struct sample sample;
	uint64_t pcs[(UINT16_MAX + 1) / 8];
	uint64_t words[(UINT16_MAX + 1) / 8];
};

// Goes on after the head, and fills `ret->sample`. False for damage.
bool perf_sample_read_rest(const struct perf_event *event, enum arch arch,
			   struct perf_record *record,
			   const struct perf_sample_head *head,
			   struct perf_sample_buffer *ret);

#endif
