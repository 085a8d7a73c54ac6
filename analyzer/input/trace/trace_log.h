// analyzer/input/trace/trace_log.h: decoded traced events, ready to be samples.
//
// Events are decoded when an experiment is opened, but are wanted later and in
// batches, like any other samples. The log keeps them as varints until then.
#ifndef ERPROF_TRACE_LOG_H
#define ERPROF_TRACE_LOG_H

#include "analyzer/input/experiment.h"
#include "common/base/buffer.h"

// A node of a tree of stacks: the innermost frame, and the stack of its caller.
// The first two nodes are the roots TRACE_STACK_WHOLE and TRACE_STACK_CUT,
// which have no frame.
struct traced_stack {
	uint64_t pc;
	uint32_t parent;
	uint16_t depth;
	bool is_cut;
};

struct traced_event {
	uint64_t time_ns, detail;
	uint32_t image, tid, stack;
	uint32_t first_source; // values[i] is of the source first_source + i.
};

// All zeros is an empty log. The two roots must be added before any event.
struct trace_log {
	VECTOR(struct traced_stack) stacks;
	struct buffer bytes;
	VECTOR(size_t) batch_starts;
	size_t event_count;
	uint64_t last_time_ns;
};

void trace_log_deinit(struct trace_log *log);
void trace_log_add(struct trace_log *log, const struct traced_event *event,
		   const uint64_t *values, size_t value_count);
void trace_log_read_batch(const struct trace_log *log, size_t batch,
			  struct sample_sink *sink);

#endif
