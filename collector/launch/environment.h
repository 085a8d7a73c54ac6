// collector/launch/environment.h: the variables that start the preload library.
#ifndef ERPROF_ENVIRONMENT_H
#define ERPROF_ENVIRONMENT_H

#include "common/base/error.h"
#include "common/base/vector.h"
#include "common/safe/descriptor/descriptor.h"

DEFINE_VECTOR(settings, char *); // Each is "NAME=value".

// The preload library and the tracers asked for, as LD_PRELOAD can hold them.
struct error *environment_find_libraries(const struct descriptor *descriptor,
					 char **ret);

// `follow_pattern` may be NULL. What LD_PRELOAD holds already is kept.
struct settings environment_settings(const char *library,
				     const char *descriptor,
				     const char *experiment_path,
				     const char *follow_pattern);

// Lets programs built with AddressSanitizer start under a preload.
void environment_allow_sanitizers(struct settings *settings);

// Our own environment with `settings` applied. Free only the array.
char **environment_with(const struct settings *settings);

void settings_deinit(struct settings *settings);

#endif
