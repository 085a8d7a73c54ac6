// testsuite/unit/analyzer/input/sample_list.h: a sink that keeps the samples
// that a reader gives it.
#ifndef ERPROF_SAMPLE_LIST_H
#define ERPROF_SAMPLE_LIST_H

#include "analyzer/input/trace/trace_log.h"

struct kept_sample {
	uint32_t image;
	struct sample sample; // Its pointers are not valid.
	uint64_t pcs[8]; // The innermost ones.
};

DEFINE_VECTOR(sample_list, struct kept_sample);

struct sample_list samples_of_log(const struct trace_log *log);

// Adds the bytes that the reader skipped to the experiment's `damaged_bytes`.
struct sample_list samples_of_experiment(struct experiment *experiment);

// 0 if the sample has no weight of this source.
uint64_t kept_weight(const struct kept_sample *kept, uint32_t source);

bool experiment_has_note(const struct experiment *experiment,
			 const char *words);
void write_input(const char *path, const void *bytes, size_t size);

#endif
