// analyzer/input/perf/perf_events.h: perf.data's events, as metrics.
#ifndef ERPROF_PERF_EVENTS_H
#define ERPROF_PERF_EVENTS_H

#include "analyzer/input/perf/perf_header.h"

// Gives each event that has samples a channel, and sets its `source` and
// `sum_source`.
void perf_add_channels(struct perf_header *header,
		       struct experiment *experiment);

#endif
