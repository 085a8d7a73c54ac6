// collector/tracers/wrapper.h: what the tracers' libraries have in common.
#ifndef ERPROF_TRACERS_WRAPPER_H
#define ERPROF_TRACERS_WRAPPER_H

#include <dlfcn.h>
#include <errno.h>

#include "collector/tracers/redirect.h"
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

// A look-up allocates if it fails, and before glibc 2.34 so does a thread's
// first. Those blocks are not the program's, so put the look-up between these.
static inline bool begin_look_ups(void)
{
	return &erprof_tracing && erprof_tracing.hide_allocations(true);
}

static inline void end_look_ups(const bool *was_hiding)
{
	if (&erprof_tracing)
		erprof_tracing.hide_allocations(*was_hiding);
}

// Afterwards, since an older C library lacks some. The first dlerror() takes
// the message, and the second frees it.
static inline void forget_failed_look_ups(void)
{
	while (dlerror())
		continue;
}

// The function behind a wrapper, which may be called before any constructor.
#define REAL(name) (real.name ? real.name : (find_real(), real.name))

// NULL while the preload library is not ready to say, or if it is missing.
static inline const struct descriptor *tracing_asked(void)
{
	return &erprof_tracing ? erprof_tracing.start() : NULL;
}

#endif
