// collector/engine/offcpu/watched.h: one thread that the off-CPU watcher polls,
// and the samples that it writes for it.
//
// A poll has two steps, and the kernel's records are read between them. So each
// switch that came before a snapshot is known when that snapshot is used.
#ifndef ERPROF_WATCHED_H
#define ERPROF_WATCHED_H

#include "collector/engine/offcpu/estimate.h"
#include "collector/engine/offcpu/switches.h"
#include "collector/engine/target/image.h"

struct watched_thread {
	pid_t tid; // As we see it. The key of a table; keep it first.
	struct watched_process *process;
	// Its `tid` is the one to record, and is 0 while that is unknown.
	struct target_thread thread;
	// With `has_switches` the waits come from `history`, and otherwise from
	// `estimate`.
	bool has_switches;
	struct switch_history history;
	struct wait_estimate estimate;
	// When the kernel's records said that it ended, or 0. They also say so
	// of a thread that executes a set-user-ID program, and lives on.
	uint64_t exit_ns;
	bool is_replaced; // Its id has passed to another thread.

	struct snapshot last, next;
	struct stack_copy stack, next_stack;
	bool has_next, has_next_stack; // The first step of this poll set them.
	unsigned polls; // Since its present sleep was last written.
	uint64_t name_due_ns;
};

struct watched_process {
	struct target_process process;
	const struct engine_context *context;
	VECTOR(struct watched_thread *) threads;
	// When the mappings are next to be read again.
	uint64_t maps_due_ns;
	uint64_t poll_ns; // When the present poll began.
	char *maps; // The text of /proc/PID/maps, kept during one poll.
};

// Adds a thread to the process. It has run, if at all, since `start_ns`.
struct watched_thread *watched_add(struct watched_process *process, pid_t tid,
				   uint64_t start_ns);

void watched_add_switch(struct watched_thread *watched,
			struct context_switch next);

// The first step of a poll: reads /proc, and copies the stack of a new sleep.
void watched_inspect(struct watched_thread *watched);

// The second step: writes the waits. Returns false if the thread has ended.
bool watched_record(struct watched_thread *watched);

// Writes the wait that the thread is in, and frees it. The caller takes it out
// of its process's list.
void watched_end(struct watched_thread *watched, uint64_t now_ns);

#endif
