// collector/preload/wrap/child_environment.h: our variables, for a program to
// be run.
//
// They are put back where the caller left them out, and taken out where the
// loader would complain of them. Async-signal-safe, and safe after vfork().
#ifndef ERPROF_CHILD_ENVIRONMENT_H
#define ERPROF_CHILD_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

// Whether any program with this environment should get the library.
bool child_may_be_profiled(char *const *given);

// Whether the program at `path` should get the library. Notes it if the program
// will go unsampled.
bool child_takes_library(const char *path);

// The scratch space, in pointers, that child_environment() needs; 0 if `given`
// is right as it is.
size_t child_environment_room(char *const *given, bool with_library);

char *const *child_environment(char *const *given, bool with_library,
			       char **room);

#endif
