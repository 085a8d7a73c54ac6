// collector/preload/clock/run_queue.h: the time that a thread waits for a CPU.
//
// The kernel says how much, not where; it goes to the thread's next sample.
// Async-signal-safe.
#ifndef ERPROF_RUN_QUEUE_H
#define ERPROF_RUN_QUEUE_H

#include <sys/types.h>

#include "common/safe/recording/sample.h"

struct run_queue {
	int fd; // -1 unless elapsed time is profiled.
	uint64_t charged_ns;
};

// May be called by another thread.
void run_queue_start(struct run_queue *queue, pid_t tid);
void run_queue_stop(struct run_queue *queue);

// Adds a weight if the sample has one already, or `least_ns` have built up.
void run_queue_weigh(struct run_queue *queue, uint64_t least_ns,
		     struct sample *sample);

#endif
