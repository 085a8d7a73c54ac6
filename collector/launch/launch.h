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
#include <stdint.h>
#include <sys/resource.h>

#include "collector/launch/group_listener.h"
#include "common/base/error.h"

enum {
	EXIT_COLLECT_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

enum {
	LAUNCH_MAX_FDS = 8 // For launch_wait().
};

// A program to start, or else a process to attach to.
struct launch_request {
	char *const *command; // Ends with NULL; empty if nothing is started.
	const char *
		program_path; // From launch_find(); NULL if nothing is started.
	pid_t attach_pid;
};

struct launch {
	pid_t pid;
	// The caller may add signals for launch_wait() to return, not pass on.
	sigset_t own_signals;
	int signal; // Which of `own_signals` came last.
	// These two are set by launch_finish(), for a program that we started.
	int wait_status;
	struct rusage usage;

	// `held` is true until the process is released to exec.
	bool attached, held;
	int gate_fd, signal_fd, pid_fd;
	struct group_listener listener;
};

// Call this first. It blocks all signals, which launch_wait() then handles.
void launch_init(void);

// Finds `name` on PATH, and checks that it can be run.
struct error *launch_find(const char *name, char path_ret[PATH_MAX]);

// Each prints and consumes an error, and returns the wait status for `collect`
// to end with. The first is for a failure of our own. The second is for an
// error of launch_find() or launch_release(), and gives a shell's 126 or 127.
int launch_report_failure(struct error *err);
int launch_report_cannot_run(struct error *err);

// Makes the program's process, but holds it before its exec, so that events can
// be opened on `ret->pid` with enable_on_exec.
//
// With no program, it watches the process that runs already. That gets no
// signals from us: SIGINT, SIGTERM, SIGHUP and SIGQUIT end the watch instead.
// With no process either, only those signals end the watch.
struct error *launch_open(const struct launch_request *request,
			  struct launch *ret);

// Lets the held process exec. Its environment is ours, with the "NAME=value"
// strings of `variables` set.
struct error *launch_release(struct launch *launch, char *const *variables,
			     size_t count);

// Closes our copies of what the program inherited, standard error aside, so
// that the other end of a pipe notices when the program closes it.
void launch_drop_inherited_descriptors(void);

enum launch_event {
	LAUNCH_WOKEN, // By the deadline, one of `fds`, or for no reason.
	LAUNCH_SIGNALLED, // One of `own_signals` came.
	LAUNCH_ENDED,
};

// Sleeps at most until `deadline_ns` of CLOCK_MONOTONIC, which is UINT64_MAX
// for no limit. It ignores a -1 among `fds`.
enum launch_event launch_wait(struct launch *launch, const int *fds,
			      size_t fd_count, uint64_t deadline_ns);

// Call after LAUNCH_ENDED, or in place of launch_release(). Until then an ended
// program can still be seen in /proc. Sets `wait_status` and `usage`.
void launch_finish(struct launch *launch);

// Ends `collect` with the same status or signal.
_Noreturn void launch_exit_like(int wait_status);

#endif
