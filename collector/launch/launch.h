// collector/launch/launch.h: running a program as its parent, unnoticed by it.
//
// The program gets the signal mask, dispositions and descriptors that `collect`
// was started with. Signals sent to `collect` reach it once, and `collect`
// stops when it stops.
#ifndef ERPROF_LAUNCH_H
#define ERPROF_LAUNCH_H

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "collector/launch/witness.h"
#include "common/base/error.h"

enum {
	EXIT_COLLECT_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct launch {
	pid_t pid;
	// The caller may add signals for launch_wait() to return, not pass on.
	sigset_t own_signals;
	int signal; // The last of those.
	// Once a started program has ended.
	int wait_status;
	struct rusage usage;

	bool attached, held;
	int gate_fd, signal_fd, pid_fd;
	struct witness witness;
};

// Call first. From here on signals wait for launch_wait().
void launch_init(void);

// Finds `name` on PATH, and checks that it can be run. For the errors of this
// and of launch_release(), launch_failure_status() gives a shell's 126 or 127.
struct error *launch_find(const char *name, char path_ret[PATH_MAX]);
int launch_failure_status(const struct error *err);

// Prints and consumes an error of our own, and returns its exit status.
int launch_report_failure(struct error *err);

// Makes the process but holds it before its exec, so that events can be opened
// on `ret->pid` with enable_on_exec.
struct error *launch_prepare(const char *path, char *const *arguments,
			     char *const *environment, struct launch *ret);
struct error *launch_release(struct launch *launch);

// Watches a process that runs already. It gets no signals from us: SIGINT,
// SIGTERM, SIGHUP and SIGQUIT end the watch instead.
struct error *launch_attach(pid_t pid, struct launch *ret);

// Closes our copies of what the program inherited, standard error aside, so
// that the other end of a pipe notices when the program closes it.
void launch_drop_inherited_descriptors(void);

enum launch_event {
	LAUNCH_WOKEN, // The time is up, `fd` is readable, or for no reason.
	LAUNCH_SIGNALLED, // One of `own_signals` came.
	LAUNCH_ENDED,
};

// Either `fd` or `timeout_ms` may be -1.
enum launch_event launch_wait(struct launch *launch, int fd, int timeout_ms);

// Call after LAUNCH_ENDED, or in place of launch_release(). Until then an ended
// program can still be seen in /proc. Sets `wait_status` and `usage`.
void launch_finish(struct launch *launch);

// Ends `collect` with the same status or signal.
_Noreturn void launch_exit_like(int wait_status);

#endif
