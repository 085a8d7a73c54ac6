// collector/launch/witness.h: an idle process in our process group.
//
// A signal does not say whether it was sent to `collect` or to its whole group,
// the program included. The witness gets only the second kind.
#ifndef ERPROF_WITNESS_H
#define ERPROF_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

struct witness {
	pid_t pid; // 0 if it could not start; it then has received nothing.
	int fd;
};

// Every signal must be blocked. The witness ends when we do, at the latest.
void witness_start(struct witness *witness, pid_t program);
void witness_stop(struct witness *witness);

// Whether it got that signal too. Asking takes the signal away.
bool witness_received(const struct witness *witness, int signal_number);

// Call before stopping: it sends us SIGCONT if the program alone is continued.
void witness_wake_us_with_program(const struct witness *witness);

#endif
