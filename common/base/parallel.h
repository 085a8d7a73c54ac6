// common/base/parallel.h: one function on several threads.
#ifndef ERPROF_PARALLEL_H
#define ERPROF_PARALLEL_H

#include <stddef.h>

// `wanted`, or for 0 the number of CPUs that we may use; within a limit.
size_t parallel_thread_count(unsigned wanted);

// Returns when all calls have. One is on the calling thread. Threads that
// cannot be started are done without: share the work out as it goes.
void parallel_run(size_t thread_count, void (*work)(void *), void *context);

// Calls `work` for each index below `count`, starting them in order.
void parallel_for(size_t thread_count, size_t count,
		  void (*work)(void *context, size_t index), void *context);

#endif
