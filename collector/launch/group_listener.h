// collector/launch/group_listener.h: an idle process in our process group.
//
// A signal does not say whether it was sent to `collect` or to its whole group,
// the program included. The listener gets only the second kind.
#ifndef ERPROF_GROUP_LISTENER_H
#define ERPROF_GROUP_LISTENER_H

#include <stdbool.h>
#include <sys/types.h>

struct group_listener {
	pid_t pid; // 0 if it could not start; it then has received nothing.
	int fd;
};

// Every signal must be blocked. The listener ends when we do, at the latest.
void group_listener_start(struct group_listener *listener, pid_t program);
void group_listener_stop(struct group_listener *listener);

// Whether it got that signal too. Asking takes the signal away.
bool group_listener_received(const struct group_listener *listener,
			     int signal_number);

// Call before stopping: it sends us SIGCONT if the program alone is continued.
void group_listener_watch_for_continue(const struct group_listener *listener);

#endif
