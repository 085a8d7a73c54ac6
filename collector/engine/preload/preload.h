// collector/engine/preload/preload.h: the preload engine's side in `collect`.
//
// The library in collector/preload does the sampling, inside the program, and
// applies the policy there. All that is left to do here is to set the
// environment variables that load it and tell it what to record.
#ifndef ERPROF_ENGINE_PRELOAD_H
#define ERPROF_ENGINE_PRELOAD_H

#include "collector/engine/engine.h"

extern const struct engine_type preload_engine;

// Finds the preload library and the tracers that were asked for, and returns
// their paths as a value for LD_PRELOAD.
struct error *preload_find_libraries(const struct descriptor *descriptor,
				     char **ret);

// Adds the variables that make a program record into `experiment_path`. The
// libraries that our own LD_PRELOAD names stay in it.
void preload_add_variables(const char *libraries,
			   const struct engine_settings *settings,
			   const char *experiment_path,
			   struct variable_list *variables);

#endif
