// collector/preload/redirect/redirect.h: reaching the calls that preloading
// misses.
//
// A plug-in that is loaded with RTLD_DEEPBIND looks for a function in its own
// dependencies first, so it finds libc's and not our wrapper. We cannot wrap
// dlopen() to prevent that, because its search path depends on its caller.
// Instead we change the entry in libc's table of dynamic symbols, so that it
// gives the address of the wrapper. The code of libc is not touched.
//
// These functions take the loader's lock, so call them only at start-up.
#ifndef ERPROF_REDIRECT_H
#define ERPROF_REDIRECT_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/safe/tracer_interface.h"

#pragma GCC visibility push(hidden)

// `to` must do its work by calling `from`, or the program would change.
struct redirect {
	const char *name;
	void *from, *to;
	// For redirect_references(): the object that defines the function goes
	// on calling it directly.
	bool is_private;
};

// From here on, a look-up of `name` that would find `from` finds `to`.
void redirect_definitions(const struct redirect *redirects, size_t count);

// Changes the references that the loader has bound to `from` already. Call it
// before redirect_definitions().
void redirect_references(const struct redirect *redirects, size_t count);

// Redirects each definition that an export of this library stands in front of.
// It also completes EXPORT_SINCE(), as symbol_versions.h describes.
// A second call does nothing.
void redirect_exports(void);
// The same, for all but the names that `skips` returns true for.
void redirect_exports_except(bool (*skips)(const char *name));

// dlsym(RTLD_NEXT, name), as it was before redirect_exports().
void *find_next(const char *name);

// Whether a loaded object, other than this library, calls dlopen().
bool program_may_load_plug_ins(void);

// Whether such an object calls dlsym() or dlvsym(), or refers without a version
// to a function that `matches` accepts.
bool program_may_ask_for(bool (*matches)(const char *name));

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

// Call this after looking up functions that an older C library lacks. The first
// dlerror() takes the message, and the second frees it.
static inline void forget_failed_look_ups(void)
{
	while (dlerror())
		continue;
}

#pragma GCC visibility pop

#endif
