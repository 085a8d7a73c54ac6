// common/proc/process.h: what /proc says about a process.
//
// The process may end at any moment, so failure is no error.
#ifndef ERPROF_PROCESS_H
#define ERPROF_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/base/vector.h"
#include "common/safe/reader.h"

DEFINE_VECTOR(id_list, pid_t);

// The contents of /proc/PID/NAME with a closing NUL, or NULL. `size_ret` is
// optional.
char *process_read(pid_t pid, const char *name, size_t *size_ret);

// The number after `label` in such a text; 0 if there is none, or no text.
uint64_t process_field(const char *text, const char *label, int base);

// The numbers among a directory's names: threads, processes or descriptors.
struct id_list process_list_ids(const char *directory);

// The ids of a process's threads, in the order of their start.
struct id_list process_list_threads(pid_t pid);

struct process_stat {
	char name[64];
	char state;
	pid_t parent_pid;
	uint64_t minor_faults, major_faults;
	uint64_t user_ns, system_ns; // These are multiples of the clock tick.
};

// Of one thread or, with a `tid` of 0, of the whole process.
bool process_read_stat(pid_t pid, pid_t tid, struct process_stat *ret);

// Our own vDSO, which is that of any 64-bit process here; empty if there is
// none.
struct bytes process_own_vdso(void);

#endif
