// collector/preload/wrap/guarded_fds.h: our descriptors, out of the program's
// way.
//
// They have high numbers and close on exec. To the program's close() they do
// not exist, and they step aside for its dup2(). Async-signal-safe.
#ifndef ERPROF_GUARDED_FDS_H
#define ERPROF_GUARDED_FDS_H

#include <stdbool.h>

// Takes `fd`, and keeps its new number in `*home`. With no number to spare it
// closes `fd` and returns false. An `essential` one gets any free high number.
bool guarded_fd_adopt(int fd, int *home, bool essential);

// Both set `*home` to -1, and accept that. The second is for a descriptor that
// was closed behind our back.
void guarded_fd_close(int *home);
void guarded_fd_forget(int *home);

// In the child of a fork.
void guarded_fds_close_all_but(int fd);

bool guarded_fd_is_ours(long fd);

#endif
