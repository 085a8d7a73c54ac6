#include "analyzer/input/trace/trace_log.h"

#include <assert.h>

#include "common/safe/writer.h"

enum {
	EVENTS_PER_BATCH = 4096,
	MAX_EVENT_SIZE = (7 + MAX_SAMPLE_WEIGHTS) * VARINT_MAX_SIZE,
};

void trace_log_deinit(struct trace_log *log)
{
	vector_deinit(&log->stacks);
	vector_deinit(&log->bytes);
	vector_deinit(&log->batch_starts);
}

void trace_log_add(struct trace_log *log, const struct traced_event *event,
		   const uint64_t *values, size_t value_count)
{
	assert(value_count <= MAX_SAMPLE_WEIGHTS);
	assert(event->stack < log->stacks.count);
	// Times are stored as differences, which start afresh in each batch so
	// that it can be read alone.
	if (log->event_count++ % EVENTS_PER_BATCH == 0) {
		vector_push(&log->batch_starts, log->bytes.count);
		log->last_time_ns = 0;
	}
	while (value_count && !values[value_count - 1])
		value_count--;
	struct writer w = buffer_writer(&log->bytes, MAX_EVENT_SIZE);
	const uint64_t fields[] = {
		event->image,
		trace_difference(&log->last_time_ns, event->time_ns),
		event->detail,
		event->tid,
		event->stack,
		event->first_source,
		value_count,
	};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		writer_varint(&w, fields[i]);
	for (size_t i = 0; i < value_count; i++)
		writer_varint(&w, values[i]);
	buffer_commit(&log->bytes, &w);
}

static uint64_t next_field(struct reader *r)
{
	uint64_t value = 0;
	reader_varint(r, &value);
	return value;
}

// The stack of the previous sample, innermost frame first. It lies at the end
// of the arrays, so a frame's position depends only on its depth, and the outer
// frames that the next stack shares are already in place.
struct path {
	uint64_t pcs[MAX_TRACE_FRAMES];
	uint32_t stacks[MAX_TRACE_FRAMES]; // The node of each frame.
};

// Gives the sample the stack of node `index`. It walks towards the root only
// until it meets a node of the previous stack.
static void set_stack(const struct trace_log *log, uint32_t index,
		      struct path *path, struct sample *sample)
{
	const struct traced_stack *stack = &log->stacks.items[index];
	size_t previous_depth = sample->pc_count,
	       at = MAX_TRACE_FRAMES - stack->depth;
	sample->flags = SAMPLE_RETURN_PCS | (stack->is_cut ? SAMPLE_CUT : 0);
	sample->pcs = path->pcs + at;
	sample->pc_count = stack->depth;
	for (; stack->depth > previous_depth ||
	       (stack->depth && path->stacks[at] != index);
	     at++) {
		path->pcs[at] = stack->pc;
		path->stacks[at] = index;
		index = stack->parent;
		stack = &log->stacks.items[index];
	}
	sample->unchanged_pcs = stack->depth;
}

void trace_log_read_batch(const struct trace_log *log, size_t batch,
			  struct sample_sink *sink)
{
	struct reader r = { log->bytes.items, log->bytes.count,
			    log->batch_starts.items[batch] };
	AUTO_FREE struct path *path = XNEW(struct path);
	struct sample sample = { .cpu = INDEX_NONE };
	for (size_t i = 0; i < EVENTS_PER_BATCH && reader_left(&r); i++) {
		uint32_t image = next_field(&r);
		trace_advance(&sample.time_ns, next_field(&r));
		sample.detail = next_field(&r);
		sample.tid = next_field(&r);
		set_stack(log, next_field(&r), path, &sample);
		uint32_t source = next_field(&r);
		sample.weight_count = 0;
		for (size_t left = next_field(&r); left--; source++) {
			struct sample_weight weight = { source,
							next_field(&r) };
			if (weight.value)
				sample.weights[sample.weight_count++] = weight;
		}
		sink->take(sink, image, &sample);
	}
}
