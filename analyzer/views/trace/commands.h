// analyzer/views/trace/commands.h: reports of what the heap, lock and I/O
// tracers recorded.
#ifndef ERPROF_VIEWS_TRACE_COMMANDS_H
#define ERPROF_VIEWS_TRACE_COMMANDS_H

#include "analyzer/views/analysis.h"

// traced_stacks_view.c
command_fn command_allocs, command_leaks, command_heap, command_heappeak;
command_fn command_lockwaits, command_lockholders, command_iocallstack;

// heap_view.c and lock_view.c
command_fn command_heapstat, command_locks;

// io_view.c
command_fn command_ioactivity, command_iodetail, command_iostat;

#endif
