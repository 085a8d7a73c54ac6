// collector/engine/ring/ring.h: sampling a process and its descendants from
// outside.
//
// The kernel takes the samples, and puts them in a ring buffer for each CPU.
// This engine drains the rings into one recording, in the same format as the
// preload library writes.
#ifndef ERPROF_RING_H
#define ERPROF_RING_H

#include "collector/engine/engine.h"

extern const struct engine_type ring_engine;

#endif
