// collector/preload/control.h: when to record, and the process's resource use.
//
// Call with all signals blocked. Async-signal-safe, but for control_init().
#ifndef ERPROF_CONTROL_H
#define ERPROF_CONTROL_H

#include "common/safe/recording/meta.h"

struct thread;

void control_init(void);
void control_begin_image(uint64_t now_ns);

// The image's first usage record.
void control_record_start(struct thread *thread);

void control_record_usage(struct thread *thread, enum usage_reason reason,
			  const char *label);

bool control_is_paused(void);

// Grows with each usage record that ends an interval.
uint64_t control_mark_count(void);

// Follows the time window, and writes the usage records that are due.
void control_poll(struct thread *thread, uint64_t now_ns);

#endif
