// analyzer/input/perf/perf_facts.h: perf.data's host and binaries, in an
// experiment's terms.
#ifndef ERPROF_PERF_FACTS_H
#define ERPROF_PERF_FACTS_H

#include "analyzer/input/perf/perf_tasks.h"

// These must be called after perf_tasks_finish().

// Adds what a manifest would say: the host, the writer and the command.
void perf_add_facts(const struct perf_header *header,
		    struct experiment *experiment);

// Gives each mapping its build-id, or else marks it if its file has changed.
void perf_identify_binaries(struct perf_header *header,
			    struct experiment *experiment);

// Sets `experiment->ran_on_this_kernel`.
void perf_find_kernel_symbols(const struct perf_tasks *tasks,
			      struct experiment *experiment);

#endif
