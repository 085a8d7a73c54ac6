// collector/tracers/redirect.h: reaching the calls that preloading misses.
//
// A plug-in that is loaded with RTLD_DEEPBIND looks for a function in its own
// dependencies first, so it finds libc's and not our wrapper. We cannot wrap
// dlopen() to prevent that, because its search path depends on its caller.
// Instead we change the entry in libc's table of dynamic symbols, so that it
// gives the address of the wrapper. The code of libc is not touched.
//
// These functions take the loader's lock, so call them only at start-up.
#ifndef ERPROF_TRACERS_REDIRECT_H
#define ERPROF_TRACERS_REDIRECT_H

#include <stdbool.h>
#include <stddef.h>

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
// A second call does nothing.
void redirect_exports(void);

// dlsym(RTLD_NEXT, name), as it was before redirect_exports().
void *find_next(const char *name);

#pragma GCC visibility pop

#endif
