// collector/engine/ring/tasks.h: the living processes and threads of a target.
#ifndef ERPROF_RING_TASKS_H
#define ERPROF_RING_TASKS_H

#include "collector/engine/target/image.h"

struct tasks {
	struct target_output *output;
	struct htab *processes, *threads;
};

void tasks_init(struct tasks *tasks, struct target_output *output);

// Ends every image. Returns how many followed processes were still running.
size_t tasks_deinit(struct tasks *tasks, uint64_t time_ns);

// Adds the first process, which either runs already or is held before its exec.
void tasks_add_first(struct tasks *tasks, pid_t pid, bool is_running,
		     uint64_t time_ns);

// Applies a record of a fork, an exit, a name or a mapping, and ignores others.
void tasks_apply(struct tasks *tasks, const struct kernel_record *record);

// The thread of a record. One whose start was lost is read from /proc.
struct target_thread *tasks_thread(struct tasks *tasks,
				   const struct kernel_record *record);

// USAGE_PROGRESS passes over the processes without a new sample.
void tasks_write_usage(struct tasks *tasks, enum usage_reason reason,
		       uint64_t time_ns);

// Reads the mappings from /proc again. Call it when records were lost.
void tasks_reread(struct tasks *tasks, uint64_t time_ns);

#endif
