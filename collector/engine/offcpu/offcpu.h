// collector/engine/offcpu/offcpu.h: where threads are while they do not run.
//
// This is the off-CPU watcher of --wall. A signal would wake a sleeping thread,
// so it polls from outside: /proc gives a blocked thread's PC and SP, and its
// stack is read from its memory. The times of the waits come from the kernel's
// records of context switches (switches.h), or else are estimated (estimate.h).
// It runs beside an engine that samples the CPU.
#ifndef ERPROF_OFFCPU_H
#define ERPROF_OFFCPU_H

#include "collector/engine/engine.h"

extern const struct engine_type offcpu_engine;

#endif
