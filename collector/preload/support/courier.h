// collector/preload/support/courier.h: the library's side of the handover that
// common/safe/recording/handover.h describes.
//
// Async-signal-safe.
#ifndef ERPROF_COURIER_H
#define ERPROF_COURIER_H

#include <stdbool.h>

#include "common/safe/recording/handover.h"

// Whether `collect` takes binaries from this process. The other functions of
// this group need that to be true.
bool courier_is_available(void);

// Whether any process has claimed this key.
bool courier_is_claimed(uint64_t key);

// Returns false if the key was claimed before. A caller that then fails to send
// the binary releases the key, so that another process may try.
bool courier_claim(uint64_t key);
void courier_release(uint64_t key);

// Does not close `fd`, and never waits.
bool courier_send(int fd, const struct handover_message *message);

// Call before the process loses its way to the experiment's directory. It opens
// a connection that this process and its forks keep.
void courier_connect_early(void);
int courier_early_fd(void); // Or -1.

// Call before the process installs a seccomp filter that kills for one of
// HANDOVER_CALLS.
void courier_forbid(void);

// Call once the process's seccomp filter has been examined. Nothing is handed
// over under a filter that has not.
void courier_accept_filter(void);

#endif
