#include "collector/launch/group_listener.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/proc/process.h"

enum {
	// Any other request is the number of a signal to ask about.
	REQUEST_WATCH_FOR_CONTINUE = 0,
	STOPPED_POLL_MS = 100,
};

// Renames the listener. If it kept our name, `pkill collect` would signal both
// of us, which would look like a signal to the group and not be passed on. The
// command line is overwritten too, for `pkill -f`.
static void change_name(void)
{
	static const char name[] = "erprof-witness";
	prctl(PR_SET_NAME, name);
	size_t size = 0;
	AUTO_FREE char *line = process_read(getpid(), "cmdline", &size);
	if (line && size && strcmp(line, program_invocation_name) == 0)
		strncpy(program_invocation_name, name, size - 1);
}

static void close_all_but(int kept_fd)
{
	struct id_list fds = process_list_ids("/proc/self/fd");
	vector_for_each(fd, &fds)
		if (*fd != kept_fd)
			close(*fd);
	vector_deinit(&fds);
}

static bool is_stopped(pid_t pid)
{
	struct process_stat stat;
	return process_read_stat(pid, 0, &stat) && stat.state == 'T';
}

// A stopped `collect` cannot notice that the program was continued, so the
// listener polls for that. It gives up at the next request, which shows that
// `collect` is running again.
static void continue_parent_with_program(int fd, pid_t program)
{
	pid_t parent = getppid();
	struct pollfd request = { .fd = fd, .events = POLLIN };
	while (poll(&request, 1, STOPPED_POLL_MS) == 0)
		if (!is_stopped(program) && is_stopped(parent)) {
			kill(parent, SIGCONT);
			return;
		}
}

// The listener's main loop. Every signal is blocked, so each stays pending
// until `collect` asks about it.
static _Noreturn void serve(int fd, pid_t program)
{
	close_all_but(fd);
	change_name();
	for (unsigned char request; read(fd, &request, 1) == 1;) {
		if (request == REQUEST_WATCH_FOR_CONTINUE) {
			continue_parent_with_program(fd, program);
			continue;
		}
		// The kernel signals the newest members of a group first. The
		// listener is newer than `collect`, so a signal to the group is
		// already pending here, and there is no need to wait.
		sigset_t one;
		sigemptyset(&one);
		sigaddset(&one, request);
		bool received =
			sigtimedwait(&one, NULL, &(struct timespec){ 0 }) > 0;
		send(fd, &received, sizeof(received), MSG_NOSIGNAL);
	}
	_exit(0);
}

void group_listener_start(struct group_listener *listener, pid_t program)
{
	*listener = (struct group_listener){ .fd = -1 };
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[0]);
		serve(ends[1], program);
	}
	close(ends[1]);
	if (pid > 0)
		*listener = (struct group_listener){ pid, ends[0] };
	else
		close(ends[0]);
}

void group_listener_stop(struct group_listener *listener)
{
	if (!listener->pid)
		return;
	// The listener may have died and been reaped as an orphan. Its pid
	// could then belong to another process, so kill it only if it is still
	// our child.
	if (waitpid(listener->pid, NULL, WNOHANG) == 0) {
		kill(listener->pid, SIGKILL);
		waitpid(listener->pid, NULL, 0);
	}
	close(listener->fd);
	*listener = (struct group_listener){ .fd = -1 };
}

static bool ask(const struct group_listener *listener, unsigned char request)
{
	return listener->pid &&
	       send(listener->fd, &request, 1, MSG_NOSIGNAL) > 0;
}

bool group_listener_received(const struct group_listener *listener,
			     int signal_number)
{
	if (!ask(listener, signal_number))
		return false;
	// If the group was stopped and only `collect` was continued, the
	// listener is still stopped and could not answer. We continue it, and
	// must not then mistake our own SIGCONT for one to the group.
	bool was_stopped = is_stopped(listener->pid);
	if (was_stopped)
		kill(listener->pid, SIGCONT);
	bool received = false;
	if (read(listener->fd, &received, sizeof(received)) <= 0)
		return false;
	return received && !(was_stopped && signal_number == SIGCONT);
}

void group_listener_watch_for_continue(const struct group_listener *listener)
{
	ask(listener, REQUEST_WATCH_FOR_CONTINUE);
}
