// collector/engine/engine.h: what every way of sampling a program offers.
//
// A run has a list of engines, and treats them all alike. Each engine writes
// recordings of its own into the experiment. The steps come in this order:
//
//   1. The program's process is made and held before its exec, or attached to.
//   2. open() acquires whatever might be refused. It does not touch the
//      experiment, so a refusal leaves none behind and replaces none.
//   3. The experiment's directory is made, and the policy's time starts.
//   4. start(), and then the held process execs.
//   5. work(), again and again, until the program or the attach ends.
//   6. finish(), while /proc still shows the process; then destroy().
//
// After an error in steps 2 to 4, only destroy() is called.
#ifndef ERPROF_ENGINE_H
#define ERPROF_ENGINE_H

#include <sys/types.h>

#include "collector/engine/binary_keeper.h"
#include "common/base/error.h"
#include "common/base/vector.h"
#include "common/safe/policy.h"

// What the plan has decided to record.
struct engine_settings {
	struct descriptor descriptor;
	char descriptor_text[MAX_DESCRIPTOR_SIZE];
	char *follow_pattern; // Anchored, or NULL.
	bool clock_sees_kernel; // The ring engine samples system time too.
	bool clock_has_kernel_frames; // And keeps the kernel's frames.
	bool is_preloaded; // The preload engine samples the CPU.
};

DEFINE_VECTOR(variable_list, char *); // Each is "NAME=value", and is owned.

static inline void variable_list_deinit(struct variable_list *variables)
{
	vector_for_each(variable, variables)
		free(*variable);
	vector_deinit(variables);
}

// What the engines of one run share. It outlives them.
struct engine_context {
	const struct engine_settings *settings;
	pid_t pid;
	bool is_attached; // Otherwise the process is held before its exec.
	struct binary_keeper keeper;
	// Tells the user something, and keeps it in the experiment.
	void (*note)(const char *format, ...) PRINTF_LIKE(1, 2);

	// These are set before start().
	const char *experiment_path;
	struct policy policy;
	// start() may add to these, which are set in the program's environment.
	struct variable_list variables;
};

// The first member of each engine's own structure.
struct engine {
	const struct engine_type *type;
	struct engine_context *context;
	int poll_fd; // work() is called when this is readable; -1 for none.
};

struct engine_type {
	const char *name; // For the manifest.
	size_t size; // Of the engine's own structure, which starts as zeros.
	// The signals of -y and -l go to `collect`, and not to the program.
	bool needs_control_signals;

	// Any of these may be NULL.
	struct error *(*open)(struct engine *engine);
	struct error *(*start)(struct engine *engine);
	// Returns the time by which it wants the next call, or TIME_NEVER. It
	// is also called whenever the policy's answers may have changed, and
	// may be called at any other time.
	uint64_t (*work)(struct engine *engine);
	void (*record_usage)(struct engine *engine); // For the signal of -l.
	void (*finish)(struct engine *engine);
	void (*destroy)(struct engine *engine); // Does not free `engine`.
};

#endif
