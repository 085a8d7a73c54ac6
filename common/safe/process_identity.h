// common/safe/process_identity.h: what tells apart processes that have one pid.
//
// Async-signal-safe.
#ifndef ERPROF_PROCESS_IDENTITY_H
#define ERPROF_PROCESS_IDENTITY_H

#include <stdint.h>

// An exec changes neither field. Each is 0 if it is unknown.
struct process_identity {
	uint64_t pid_namespace; // Its inode.
	uint64_t start_ticks; // When the process was made, since the boot.
};

// `folder` is "/proc/self" or "/proc/PID".
struct process_identity process_identity_read(const char *folder);

#endif
