// collector/engine/target/image.h: one process seen from outside, and the
// records that describe it.
//
// An image is one program in one process, from a fork or an exec to the next
// exec or the exit.
#ifndef ERPROF_TARGET_IMAGE_H
#define ERPROF_TARGET_IMAGE_H

#include "collector/engine/engine.h"
#include "collector/engine/target/address_space.h"
#include "collector/engine/target/stack.h"
#include "collector/engine/target/usage.h"
#include "common/perf/kernel_sample.h"
#include "common/safe/recording/recording.h"

// What all the images of a recording share.
struct target_output {
	struct recording recording;
	struct follow_rule follow;
	bool unfiltered;
	bool paused;
	// The vDSO's contents have been written, which is done only once.
	bool has_vdso;
	// This is the off-CPU watcher's recording. It has no usage records,
	// since another engine writes those for the same processes.
	bool is_off_cpu;
	struct binary_keeper keeper;
};

// Creates the recording. `output` starts as zeros, but for the two flags that
// the engine sets.
struct error *target_output_start(struct target_output *output,
				  const struct engine_context *context);
void target_output_deinit(struct target_output *output);

struct target_thread {
	pid_t tid; // The key of a table; keep it first.
	struct target_process *process;
	struct target_thread *next, **link; // Among those of the process.
	char name[16];
	uint64_t start_time_ns;
	struct switch_counts switches;
	bool sampled; // In the current image.
	struct stream samples;
	struct sample_encoder encoder;
	struct stack_holes holes;
	// The process's `generation` at this thread's last sample.
	unsigned encoded_generation;
};

struct target_process {
	pid_t pid; // The key of a table; keep it first.
	pid_t parent_pid;
	// Only the off-CPU watcher sets these, to record the process as the
	// preload library sees it: by its id in its own PID namespace.
	pid_t own_pid;
	struct process_identity identity;
	struct target_output *output;
	struct target_thread *threads;
	bool is_first; // It is followed in any case, also across an exec.

	// The image. After an exec there is none until the program is mapped.
	char *path;
	struct bytes arguments;
	bool followed, is_go;
	struct stream meta;
	struct address_space space;
	// `generation` grows at each change of `space`. The other is its value
	// when the mapping records were last brought up to date.
	unsigned generation, written_generation;
	// The last file that proved to hold generated code, or 0.
	uint64_t generated_inode;

	struct usage_record usage; // The last reading.
	// The time sampled since that reading.
	uint64_t sampled_user_ns, sampled_system_ns;
	bool active; // It has had a sample since that reading.
};

// A forked image starts as a copy of `parent`'s. An attached one is read from
// /proc. An executed one starts by itself, with its first mapping.
void image_start_forked(struct target_process *process,
			const struct target_process *parent, uint64_t time_ns);
void image_start_attached(struct target_process *process, uint64_t time_ns);

// Whether /proc shows that the process has executed another file.
bool image_runs_another_program(const struct target_process *process);

// Ends the image, if there is one. With `at_exec`, the process lives on.
void image_end(struct target_process *process, uint64_t time_ns, bool at_exec);

void image_add_mapping(struct target_process *process,
		       const struct kernel_mapping *mapping, uint64_t time_ns);

// For when mapping records may have been lost.
void image_reread_mappings(struct target_process *process, uint64_t time_ns);

// Reads the process's usage and writes it. False if the process is gone.
bool image_write_usage(struct target_process *process, enum usage_reason reason,
		       uint64_t time_ns);

// `sample` has its time, CPU and weights; the rest comes from `taken`, if any.
// Returns false, and writes nothing, if `taken` holds nothing of use.
bool image_write_sample(struct target_thread *thread, struct sample *sample,
			const struct kernel_sample *taken);

// Writes its name, if it was sampled; and frees its stream, if it has `ended`.
void image_write_thread(struct target_thread *thread, uint64_t time_ns,
			bool ended);

#endif
