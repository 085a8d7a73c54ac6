// collector/preload/process.h: the life of the profiled process.
//
// Async-signal-safe, but for process_start().
#ifndef ERPROF_PRELOAD_PROCESS_H
#define ERPROF_PRELOAD_PROCESS_H

#include "common/safe/recording/recording.h"

struct thread;

// Numbers the heap events of all threads, from 0 in each process image. Every
// such event writes to it, so it has a cache line to itself.
struct heap_order {
	uint64_t next;
} __attribute__((aligned(128)));

extern struct heap_order process_heap_order
	__attribute__((visibility("hidden")));

// Starts the recording. It is our constructor, but wrappers call it too, since
// another library's constructor may use them first. Later calls do nothing.
void process_start(void);
// Whether process_start() has finished, with or without a recording.
bool process_has_started(void);

// In the child: starts its recording, or takes the library out of its way.
void process_after_fork(void);

// Whether this process is being recorded. A child of vfork() shares the answer
// with its parent.
bool process_is_active(void);

// The same, but false after vfork(); it costs a system call.
bool process_is_ours(void);

// A stream for a thread of this process.
struct stream process_new_stream(void);

// Every meta record goes through here, with all signals blocked.
void process_write(struct thread *thread, const struct meta_record *record);

// Whether anything has been written for this process.
bool process_has_image_record(void);

// Records the totals so far, before an exit or exec.
void process_record_end(void);

// Ends the recording of this process and of all that it starts. The library
// makes no system call of its own afterwards. In a child of vfork(), whose
// state is its parent's, recording goes on.
void process_withdraw(void);
bool process_has_withdrawn(void);

#endif
