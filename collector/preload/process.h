// collector/preload/process.h: the life of the profiled process.
//
// Async-signal-safe, but for process_start().
#ifndef ERPROF_PRELOAD_PROCESS_H
#define ERPROF_PRELOAD_PROCESS_H

#include "common/safe/recording/recording.h"

struct thread;

// Any number of times, since other constructors may run before ours.
void process_start(void);
bool process_has_started(void); // Whether that is over, to whatever end.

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
bool process_is_announced(void);

// Records the totals so far, before an exit or exec.
void process_record_end(void);

// Ends the recording of this process and of all that it starts. The library
// makes no system call of its own afterwards.
void process_withdraw(void);
bool process_has_withdrawn(void);

// Adds the pieces, up to a NULL, as a note for the report.
void process_note(const char *const *pieces);

// The same, once for each `*done`.
void process_note_once(bool *done, const char *const *pieces);

const char *process_executable(void);

// What an errno value means, without the locale that strerror() needs.
const char *errno_text(int number);

#endif
