#include "collector/launch/witness.h"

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
	REQUEST_WAKE = 0, // Any other request is a signal's number.
	STOPPED_POLL_MS = 100,
};

// `pkill collect` must not look like a signal to the group.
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

static void wake_parent_with_program(int fd, pid_t program)
{
	pid_t parent = getppid();
	struct pollfd request = { .fd = fd, .events = POLLIN };
	while (poll(&request, 1, STOPPED_POLL_MS) == 0)
		if (!is_stopped(program) && is_stopped(parent)) {
			kill(parent, SIGCONT);
			return;
		}
}

static _Noreturn void serve(int fd, pid_t program)
{
	close_all_but(fd);
	change_name();
	for (unsigned char request; read(fd, &request, 1) == 1;) {
		if (request == REQUEST_WAKE) {
			wake_parent_with_program(fd, program);
			continue;
		}
		// The kernel signals a group's newest members first, so ours
		// came before the one that we are asked about.
		sigset_t one;
		sigemptyset(&one);
		sigaddset(&one, request);
		bool received =
			sigtimedwait(&one, NULL, &(struct timespec){ 0 }) > 0;
		send(fd, &received, sizeof(received), MSG_NOSIGNAL);
	}
	_exit(0);
}

void witness_start(struct witness *witness, pid_t program)
{
	*witness = (struct witness){ .fd = -1 };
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
		*witness = (struct witness){ pid, ends[0] };
	else
		close(ends[0]);
}

void witness_stop(struct witness *witness)
{
	if (!witness->pid)
		return;
	// Once reaped, its number may be another process's.
	if (waitpid(witness->pid, NULL, WNOHANG) == 0) {
		kill(witness->pid, SIGKILL);
		waitpid(witness->pid, NULL, 0);
	}
	close(witness->fd);
	*witness = (struct witness){ .fd = -1 };
}

static bool ask(const struct witness *witness, unsigned char request)
{
	return witness->pid && send(witness->fd, &request, 1, MSG_NOSIGNAL) > 0;
}

bool witness_received(const struct witness *witness, int signal_number)
{
	if (!ask(witness, signal_number))
		return false;
	// After SIGSTOP to the group, SIGCONT may have come to us alone.
	bool was_stopped = is_stopped(witness->pid);
	if (was_stopped)
		kill(witness->pid, SIGCONT);
	bool received = false;
	if (read(witness->fd, &received, sizeof(received)) <= 0)
		return false;
	return received && !(was_stopped && signal_number == SIGCONT);
}

void witness_wake_us_with_program(const struct witness *witness)
{
	ask(witness, REQUEST_WAKE);
}
