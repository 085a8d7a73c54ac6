// collector/engine/ring/ring.h: sampling a process and its descendants from
// outside.
//
// It writes one recording, in the preload library's format.
#ifndef ERPROF_RING_H
#define ERPROF_RING_H

#include "collector/engine/ring/binary.h"
#include "collector/engine/ring/events.h"

struct ring;

struct ring_settings {
	struct event_target target;
	const struct descriptor *descriptor; // Must outlive the ring.
	const char *follow_pattern; // Anchored; with FOLLOW_MATCHING.
	struct binary_keeper keeper;
};

// Opens the events and writes nothing, so that a refusal leaves no trace.
struct error *ring_create(const struct ring_settings *settings,
			  struct ring **ret);
void ring_destroy(struct ring *ring); // Accepts NULL.

// Starts the recording, and the time of -t. Then let a held target go.
struct error *ring_start(struct ring *ring, const char *experiment_path);

// Call ring_work() when this is readable, and after the milliseconds that it
// returned. Those are negative once nothing more will be recorded.
int ring_poll_fd(const struct ring *ring);
int ring_work(struct ring *ring);

// Takes the descriptor's pause signal or its sample signal.
void ring_take_signal(struct ring *ring, int signal_number);

struct ring_summary {
	size_t running_count; // Processes that go on, unsampled.
	uint64_t throttle_count;
	struct error *kernel_symbol_failure;
};

// Call before the target is reaped, while /proc still has its totals.
struct ring_summary ring_finish(struct ring *ring);

#endif
