// collector/preload/support/guarded_fds.h: our descriptors, out of the
// program's way.
//
// They have high numbers and close on exec. To the program's close() they do
// not exist, and they step aside for its dup2(). Async-signal-safe.
#ifndef ERPROF_GUARDED_FDS_H
#define ERPROF_GUARDED_FDS_H

#include <stdbool.h>

// All of ours are below this.
enum {
	MAX_GUARDED_FD = 16384
};

// Takes `fd`, and keeps its new number in `*owner`. With no number to spare it
// closes `fd` and returns false. An `essential` one gets any free high number.
bool guarded_fd_adopt(int fd, int *owner, bool essential);

// Both set `*owner` to -1, and accept that. The second is for a descriptor that
// was closed behind our back.
void guarded_fd_close(int *owner);
void guarded_fd_forget(int *owner);

// In the child of a fork.
void guarded_fds_close_all_but(int fd, int other_fd);

bool guarded_fd_is_ours(long fd);

// The first of ours from `fd` on, or MAX_GUARDED_FD.
unsigned guarded_fd_next(unsigned fd);

// Gives one of ours another number, and frees `fd` for the program.
void guarded_fd_move(int fd);

#endif
