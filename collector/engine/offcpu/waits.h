// collector/engine/offcpu/waits.h: where threads are while they do not run.
//
// A signal would wake a sleeping thread, so this looks from outside: /proc has
// a blocked thread's PC and SP, and its stack can be read as it lies. It writes
// a recording of its own, beside that of either engine.
#ifndef ERPROF_WAITS_H
#define ERPROF_WAITS_H

#include "collector/engine/ring/ring.h"

struct waits;

// With `adds_runnable` it also records, without stacks, the time spent waiting
// for a CPU. The preload library does that better.
struct error *waits_start(const struct ring_settings *settings,
			  bool adds_runnable, const char *experiment_path,
			  struct waits **ret);

// Returns the milliseconds until the next call is due, or -1 for never.
int waits_work(struct waits *waits);

// Ends the recording. Returns whether /proc refused to show some thread.
bool waits_finish(struct waits *waits); // Accepts NULL.

#endif
