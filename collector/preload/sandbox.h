// collector/preload/sandbox.h: programs that put themselves under seccomp.
//
// A filter that kills for a system call of ours would kill the program. Each
// filter is tried before it is installed, and the library withdraws from the
// process if it must.
#ifndef ERPROF_SANDBOX_H
#define ERPROF_SANDBOX_H

#include <stdbool.h>

void sandbox_init(void);

// A filter from before the start, such as systemd's, cannot be read. Finds out,
// once for each experiment, whether it kills for perf_event_open().
void sandbox_try_inherited_filter(void);
bool sandbox_allows_perf_events(void);

#endif
