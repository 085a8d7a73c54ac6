// collector/launch/group_listener.h: telling a signal to our process group from
// one to `collect` alone.
//
// `collect` passes signals on to the program, but not those sent to the whole
// process group, which the program has received already. A signal does not say
// which kind it is. So we keep an idle child in the group, the listener, and
// ask whether it got the signal too. Users see it as "erprof-witness".
#ifndef ERPROF_GROUP_LISTENER_H
#define ERPROF_GROUP_LISTENER_H

#include <stdbool.h>
#include <sys/types.h>

struct group_listener {
	pid_t pid; // 0 if it could not start. It then reports no signal.
	int fd;
};

// Call this with every signal blocked. The listener ends when we do, at the
// latest.
void group_listener_start(struct group_listener *listener, pid_t program);
void group_listener_stop(struct group_listener *listener);

// Whether the listener got this signal too. Asking consumes its copy.
bool group_listener_received(const struct group_listener *listener,
			     int signal_number);

// Call before `collect` stops itself. If the program alone is then continued,
// the listener sends us SIGCONT.
void group_listener_watch_for_continue(const struct group_listener *listener);

#endif
