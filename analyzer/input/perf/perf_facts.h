// analyzer/input/perf/perf_facts.h: perf.data's events, host and binaries, in
// an experiment's terms.
#ifndef ERPROF_PERF_FACTS_H
#define ERPROF_PERF_FACTS_H

#include "analyzer/input/perf/perf_tasks.h"

// Gives each event that has samples a channel, and sets its `source`.
void perf_add_channels(struct perf_header *header,
		       struct experiment *experiment);

// These three need the images.
void perf_add_facts(const struct perf_header *header,
		    struct experiment *experiment);
void perf_identify_binaries(struct perf_header *header,
			    struct experiment *experiment);
void perf_find_kernel_symbols(const struct perf_tasks *tasks,
			      struct experiment *experiment);

#endif
