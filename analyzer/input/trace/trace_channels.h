// analyzer/input/trace/trace_channels.h: the metrics of the tracers.
#ifndef ERPROF_TRACE_CHANNELS_H
#define ERPROF_TRACE_CHANNELS_H

#include "analyzer/input/experiment.h"
#include "common/safe/descriptor/descriptor.h"

// Adds them, with the notes that they need, once the recordings have been read.
void trace_channels_add(struct experiment *experiment,
			const struct descriptor *descriptor);

#endif
