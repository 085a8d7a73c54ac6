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

#include <stddef.h>

#pragma GCC visibility push(hidden)

// `to` must do its work by calling `from`, or the program would change.
struct redirect {
	const char *name;
	void *from, *to;
};

// From here on, a look-up of `name` that would find `from` finds `to`.
void redirect_definitions(const struct redirect *redirects, size_t count);

// Does that for every function that this library exports, and the definition
// that it stands in front of. A second call does nothing.
void redirect_exports(void);

// dlsym(RTLD_NEXT, name), as it was before redirect_exports().
void *find_next(const char *name);

#pragma GCC visibility pop

#endif
