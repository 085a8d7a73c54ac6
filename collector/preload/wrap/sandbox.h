// collector/preload/wrap/sandbox.h: programs that put themselves under seccomp.
//
// A filter that kills for a system call of ours would kill the program. Each
// filter is tried before it is installed, and the library withdraws from the
// process if it must.
#ifndef ERPROF_SANDBOX_H
#define ERPROF_SANDBOX_H

void sandbox_init(void);

// Finds out, once for each experiment, whether a filter from before the start
// kills for perf_event_open(), and then forbids that.
void sandbox_try_inherited_filter(void);

#endif
