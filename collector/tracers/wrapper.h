// collector/tracers/wrapper.h: what the tracers' libraries have in common.
#ifndef ERPROF_TRACERS_WRAPPER_H
#define ERPROF_TRACERS_WRAPPER_H

#include <dlfcn.h>
#include <errno.h>

#include "collector/preload/redirect/redirect.h"
#include "common/safe/macros.h"
#include "common/safe/old_headers.h"
#include "common/safe/symbol_versions.h"
#include "common/safe/tracer_interface.h"

#define EXPORT __attribute__((visibility("default")))

// Each library lists the functions that it stands in front of as
// WRAPPED(X), and finds them all at once: dlsym() is not safe in a signal
// handler, and would wipe out the program's dlerror().
#define REAL_MEMBER(name) __typeof__(&(name)) name;
#define REAL_FIND(name) real.name = find_next(#name);

// The function behind a wrapper, which may be called before any constructor.
#define REAL(name) (real.name ? real.name : (find_real(), real.name))

// NULL while the preload library is not ready to say, or if it is missing.
static inline const struct descriptor *tracing_asked(void)
{
	return &erprof_tracing ? erprof_tracing.start() : NULL;
}

#endif
