// analyzer/profile/event_log.h: unwound samples, in about 7 bytes each.
//
// A change of selection replays the log, so nothing is unwound twice.
#ifndef ERPROF_EVENT_LOG_H
#define ERPROF_EVENT_LOG_H

#include "common/base/buffer.h"
#include "common/safe/reader.h"
#include "common/safe/recording/sample.h"

struct logged_sample {
	uint64_t time_ns, detail;
	uint32_t thread, cpu, stack;
	size_t weight_count;
	// A weight's `source` is here the index of the run's channel.
	struct sample_weight weights[MAX_SAMPLE_WEIGHTS];
};

// All zeros is an empty log.
struct event_log {
	struct buffer bytes;
	struct logged_sample last;
};

void event_log_deinit(struct event_log *log);
void event_log_append(struct event_log *log,
		      const struct logged_sample *sample);

struct event_log_cursor {
	struct reader reader;
	struct logged_sample sample;
	// As those of the sample before it.
	bool same_thread_and_weights;
};

void event_log_start(const struct event_log *log, struct event_log_cursor *ret);

// Moves `cursor->sample` on; false at the end.
bool event_log_next(struct event_log_cursor *cursor);

#endif
