#include "analyzer/profile/event_log.h"

#include <assert.h>

#include "common/safe/writer.h"

// An entry starts with a byte of these flags, which say how the sample differs
// from the one before. Then come the difference in time, and the fields that
// changed.
enum {
	NEW_THREAD = 1 << 0,
	NEW_CPU = 1 << 1,
	NEW_STACK = 1 << 2,
	NEW_WEIGHTS = 1 << 3,
	NEW_DETAIL = 1 << 4,
};

enum {
	MAX_ENTRY_SIZE = (7 + 2 * MAX_SAMPLE_WEIGHTS) * VARINT_MAX_SIZE
};

void event_log_deinit(struct event_log *log)
{
	vector_deinit(&log->bytes);
}

static bool same_weights(const struct logged_sample *a,
			 const struct logged_sample *b)
{
	if (a->weight_count != b->weight_count)
		return false;
	for (size_t i = 0; i < a->weight_count; i++)
		if (a->weights[i].source != b->weights[i].source ||
		    a->weights[i].value != b->weights[i].value)
			return false;
	return true;
}

void event_log_append(struct event_log *log, const struct logged_sample *sample)
{
	assert(sample->weight_count <= MAX_SAMPLE_WEIGHTS);
	struct logged_sample *last = &log->last;
	unsigned changes = (sample->thread != last->thread ? NEW_THREAD : 0) |
			   (sample->cpu != last->cpu ? NEW_CPU : 0) |
			   (sample->stack != last->stack ? NEW_STACK : 0) |
			   (sample->detail != last->detail ? NEW_DETAIL : 0) |
			   (same_weights(sample, last) ? 0 : NEW_WEIGHTS);

	struct writer w = buffer_writer(&log->bytes, MAX_ENTRY_SIZE);
	writer_u8(&w, changes);
	writer_difference(&w, last->time_ns, sample->time_ns);
	if (changes & NEW_THREAD)
		writer_varint(&w, sample->thread);
	if (changes & NEW_CPU)
		writer_varint(&w, sample->cpu);
	if (changes & NEW_STACK)
		writer_varint(&w, sample->stack);
	if (changes & NEW_DETAIL)
		writer_varint(&w, sample->detail);
	if (changes & NEW_WEIGHTS) {
		writer_varint(&w, sample->weight_count);
		for (size_t i = 0; i < sample->weight_count; i++) {
			writer_varint(&w, sample->weights[i].source);
			writer_varint(&w, sample->weights[i].value);
		}
	}
	buffer_commit(&log->bytes, &w);
	// The array of weights is large and mostly unused, so it is copied only
	// when it changes, and only in part.
	memcpy(last, sample, offsetof(struct logged_sample, weights));
	if (changes & NEW_WEIGHTS)
		memcpy(last->weights, sample->weights,
		       sample->weight_count * sizeof(sample->weights[0]));
}

void event_log_start(const struct event_log *log, struct event_log_cursor *ret)
{
	*ret = (struct event_log_cursor){
		.reader = { .data = log->bytes.items, .size = log->bytes.count }
	};
}

// The log is our own and never leaves memory, so a read cannot fail.
static uint64_t next_number(struct reader *r)
{
	uint64_t value = 0;
	reader_varint(r, &value);
	return value;
}

bool event_log_next(struct event_log_cursor *cursor)
{
	struct reader *r = &cursor->reader;
	struct logged_sample *sample = &cursor->sample;
	uint8_t changes;
	if (!reader_u8(r, &changes))
		return false;
	cursor->same_thread_and_weights =
		!(changes & (NEW_THREAD | NEW_WEIGHTS));
	reader_difference(r, sample->time_ns, &sample->time_ns);
	if (changes & NEW_THREAD)
		sample->thread = next_number(r);
	if (changes & NEW_CPU)
		sample->cpu = next_number(r);
	if (changes & NEW_STACK)
		sample->stack = next_number(r);
	if (changes & NEW_DETAIL)
		sample->detail = next_number(r);
	if (changes & NEW_WEIGHTS) {
		sample->weight_count = next_number(r);
		for (size_t i = 0; i < sample->weight_count; i++) {
			sample->weights[i].source = next_number(r);
			sample->weights[i].value = next_number(r);
		}
	}
	return true;
}
