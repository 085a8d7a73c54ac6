#include "collector/launch/launch.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/proc/process.h"
#include "common/safe/old_headers.h"
#include "common/safe/program_kind.h"
#include "common/safe/safe_io.h"

// How often to look for the end of a process where there are no pidfds.
enum {
	ATTACHED_POLL_MS = 100
};

// The state that `collect` was started with. launch_init() changes it, and the
// program gets it back before its exec.
static sigset_t original_mask;
static struct sigaction original_child_action;
static struct rlimit original_file_limit;

void launch_init(void)
{
	// Fill any standard descriptor that is closed. Otherwise a file that we
	// open could get number 2, and our messages would be written into it.
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			break;

	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &original_mask);
	// While SIGCHLD is ignored the kernel reaps children itself, and we
	// could not learn the program's status.
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &original_child_action);

	// Each perf event needs a descriptor for each CPU and thread, so raise
	// the limit as far as we may.
	getrlimit(RLIMIT_NOFILE, &original_file_limit);
	rlim_t most = original_file_limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most });
}

struct error *launch_find(const char *name, char path_ret[PATH_MAX])
{
	if (!strchr(name, '/')) {
		if (program_find(name, getenv("PATH"), path_ret))
			return NULL;
		if (access(name, X_OK) == 0)
			return error_from_errno(ENOENT,
						"%s is not on PATH (try ./%s)",
						name, name);
		return error_from_errno(ENOENT, "%s is not on PATH", name);
	}
	struct stat st;
	if (stat(name, &st) < 0 || eaccess(name, X_OK) < 0)
		return error_from_errno(errno, "cannot run %s", name);
	if (S_ISDIR(st.st_mode))
		return error_from_errno(EISDIR, "cannot run %s", name);
	snprintf(path_ret, PATH_MAX, "%s", name);
	return NULL;
}

int launch_report_failure(struct error *err)
{
	int status = error_report("collect", err);
	return W_EXITCODE(status == EXIT_FAILURE ? EXIT_COLLECT_FAILED : status,
			  0);
}

int launch_report_cannot_run(struct error *err)
{
	int status =
		error_errno(err) == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	error_report("collect", err);
	return W_EXITCODE(status, 0);
}

static struct error *watch_signals(struct launch *launch)
{
	sigset_t all;
	sigfillset(&all);
	sigemptyset(&launch->own_signals);
	launch->signal_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
	if (launch->signal_fd < 0)
		return error_from_errno(errno, "cannot watch for signals");
	return NULL;
}

// Sends a string's length, and then its bytes. If that fails, the held process
// has died, which launch_wait() will report.
static void send_string(int gate_fd, const char *text)
{
	size_t length = strlen(text);
	send(gate_fd, &length, sizeof(length), MSG_NOSIGNAL);
	for (ssize_t sent;
	     length && (sent = send(gate_fd, text, length, MSG_NOSIGNAL)) > 0;
	     length -= sent)
		text += sent;
}

// Runs in the held process, and ends it if `collect` has given up or has died.
static void receive_or_exit(int gate_fd, char *to, size_t size)
{
	while (size) {
		ssize_t received = read(gate_fd, to, size);
		if (received <= 0)
			_exit(EXIT_COLLECT_FAILED);
		to += received;
		size -= received;
	}
}

// Sets the variables that come through the gate, up to an empty string.
static void receive_variables(int gate_fd)
{
	for (;;) {
		size_t length;
		receive_or_exit(gate_fd, (char *)&length, sizeof(length));
		if (!length)
			return;
		AUTO_FREE char *name = xcalloc(1, length + 1);
		receive_or_exit(gate_fd, name, length);
		char *value = strchrnul(name, '=');
		*value++ = '\0';
		// A name can occur twice, and setenv() replaces only the first.
		unsetenv(name);
		if (setenv(name, value, true) < 0)
			_exit(EXIT_COLLECT_FAILED);
	}
}

// Runs in the held process. The "gate" is a socket to `collect`, on which the
// process waits for its release. A successful exec closes the socket; after a
// failed one, the errno goes back through it.
static _Noreturn void become_program(const char *path, char *const *arguments,
				     int gate_fd)
{
	receive_variables(gate_fd);
	setrlimit(RLIMIT_NOFILE, &original_file_limit);
	sigaction(SIGCHLD, &original_child_action, NULL);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
	// Unlike execve(), this hands a script without "#!" to the shell.
	execvp(path, arguments);
	int number = errno;
	send(gate_fd, &number, sizeof(number), MSG_NOSIGNAL);
	_exit(EXIT_CANNOT_RUN);
}

static struct error *start_held(const char *path, char *const *arguments,
				struct launch *ret)
{
	*ret = (struct launch){ .pid_fd = -1, .held = true };
	int gate[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return error_from_errno(errno, "cannot start %s", path);
	ret->pid = fork();
	if (ret->pid == 0) {
		close(gate[0]);
		become_program(path, arguments, gate[1]);
	}
	int number = errno;
	close(gate[1]);
	ret->gate_fd = gate[0];
	struct error *err =
		ret->pid < 0 ? error_from_errno(number, "cannot start %s", path)
			     : watch_signals(ret);
	if (err) {
		close(ret->gate_fd);
		ret->pid = 0;
		return err;
	}
	group_listener_start(&ret->listener, ret->pid);
	return NULL;
}

struct error *launch_release(struct launch *launch, char *const *variables,
			     size_t count)
{
	assert(launch->held);
	for (size_t i = 0; i < count; i++) {
		assert(strchr(variables[i], '='));
		send_string(launch->gate_fd, variables[i]);
	}
	send_string(launch->gate_fd, "");
	int number = 0;
	bool failed = read(launch->gate_fd, &number, sizeof(number)) > 0;
	close(launch->gate_fd);
	launch->held = false;
	if (failed && number == ENOENT)
		return error_from_errno(number,
					"cannot run the program's interpreter");
	if (failed)
		return error_from_errno(number, "cannot run the program");
	return NULL;
}

static struct error *attach(pid_t pid, struct launch *ret)
{
	if (kill(pid, 0) < 0 && errno == ESRCH)
		return error_new("there is no process %d", pid);
	AUTO_FREE char *status = process_read(pid, "status", NULL);
	pid_t leader = (pid_t)process_field(status, "\nTgid:", 10);
	if (leader && leader != pid)
		return error_new("%d is a thread; its process is %d", pid,
				 leader);
	*ret = (struct launch){ .pid = pid, .attached = true };
	ret->pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	return watch_signals(ret);
}

struct error *launch_open(const struct launch_request *request,
			  struct launch *ret)
{
	if (request->program_path)
		return start_held(request->program_path, request->command, ret);
	return attach(request->attach_pid ?: getpid(), ret);
}

// All of our own descriptors are close-on-exec, so one without that flag was
// inherited.
void launch_drop_inherited_descriptors(void)
{
	struct id_list fds = process_list_ids("/proc/self/fd");
	vector_for_each(fd, &fds)
		if (*fd > STDERR_FILENO && fcntl(*fd, F_GETFD) == 0)
			close(*fd);
	vector_deinit(&fds);

	int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (null_fd >= 0) {
		dup2(null_fd, STDIN_FILENO);
		dup2(null_fd, STDOUT_FILENO);
		close(null_fd);
	}
}

static void mask_one(int how, int signal_number)
{
	sigset_t one;
	sigemptyset(&one);
	sigaddset(&one, signal_number);
	sigprocmask(how, &one, NULL);
}

// Stops or kills `collect` with this signal. After a stop, it returns when we
// are continued.
static void take_default_action(int signal_number)
{
	signal(signal_number, SIG_DFL);
	raise(signal_number);
	mask_one(SIG_UNBLOCK, signal_number);
	mask_one(SIG_BLOCK, signal_number);
}

// Handles a SIGCHLD. If the program has stopped, `collect` stops too, because
// the shell's job control watches us and not the program. A program that has
// ended is left unreaped, so that /proc still shows it.
static bool program_has_ended(struct launch *launch)
{
	siginfo_t info = { 0 };
	if (waitid(P_PID, launch->pid, &info, WSTOPPED | WNOHANG) == 0 &&
	    info.si_pid) {
		group_listener_watch_for_continue(&launch->listener);
		take_default_action(info.si_status);
	}
	info.si_pid = 0;
	return waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) <
		       0 ||
	       info.si_pid;
}

// When `collect` is the first process of a container, it becomes the parent of
// every orphan there, and must reap them.
static void reap_orphans(const struct launch *launch)
{
	for (;;) {
		siginfo_t info = { 0 };
		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
		    !info.si_pid || info.si_pid == launch->pid)
			return;
		waitpid(info.si_pid, NULL, 0);
	}
}

// Sends the program a signal that `collect` received, unless the program has
// received it too.
static void pass_on(struct launch *launch, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	pid_t sender = (pid_t)info->ssi_pid;
	// The signal is not meant for the program if we caused it ourselves
	// (SIGPIPE, SIGXFSZ), or if it is the listener's SIGCONT.
	if (sender && (sender == getpid() || sender == launch->listener.pid))
		return;

	if (group_listener_received(&launch->listener, number)) {
		// The signal went to our whole group, so normally the program
		// has it. The exception is a program that has moved to a group
		// of its own while we lead ours. Run alone it would have been
		// the leader, and still in the signalled group, so its new
		// group gets the signal.
		if (getpgrp() == getpid() &&
		    getpgid(launch->pid) == launch->pid)
			kill(-launch->pid, number);
	} else if (info->ssi_code == SI_QUEUE) {
		union sigval value = { .sival_ptr = (void *)info->ssi_ptr };
		sigqueue(launch->pid, number, value);
	} else if (launch->listener.pid || info->ssi_code != SI_KERNEL) {
		// With no listener to ask, a signal from the kernel is taken to
		// be the terminal's, which goes to the whole group.
		kill(launch->pid, number);
	}
}

// Whether this signal ends an attach. SIGHUP does not if it was ignored when we
// started, as under nohup.
static bool ends_the_watch(int signal_number)
{
	struct sigaction action;
	if (signal_number == SIGHUP)
		return sigaction(SIGHUP, NULL, &action) == 0 &&
		       action.sa_handler != SIG_IGN;
	return signal_number == SIGINT || signal_number == SIGTERM ||
	       signal_number == SIGQUIT;
}

static enum launch_event handle_signal(struct launch *launch,
				       const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	if (sigismember(&launch->own_signals, number)) {
		launch->signal = number;
		return LAUNCH_SIGNALLED;
	}
	if (launch->attached) {
		if (number == SIGTSTP)
			take_default_action(number);
		return ends_the_watch(number) ? LAUNCH_ENDED : LAUNCH_WOKEN;
	}
	if (number != SIGCHLD) {
		pass_on(launch, info);
		return LAUNCH_WOKEN;
	}
	reap_orphans(launch);
	return program_has_ended(launch) ? LAUNCH_ENDED : LAUNCH_WOKEN;
}

// Rounds up, so that poll() does not return just before the deadline.
static int milliseconds_until(uint64_t deadline_ns)
{
	if (deadline_ns == UINT64_MAX)
		return -1;
	uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
	if (deadline_ns <= now_ns)
		return 0;
	return (int)MIN((deadline_ns - now_ns - 1) / NS_PER_MS + 1, INT_MAX);
}

// A process that has ended stays a zombie until its parent waits for it. But a
// main thread that has left the other threads running is a zombie too.
static bool has_ended(pid_t pid)
{
	if (kill(pid, 0) < 0 && errno == ESRCH)
		return true;
	AUTO_FREE char *status = process_read(pid, "status", NULL);
	return status && strstr(status, "\nState:\tZ") &&
	       process_field(status, "\nThreads:", 10) == 1;
}

enum launch_event launch_wait(struct launch *launch, const int *fds,
			      size_t fd_count, uint64_t deadline_ns)
{
	assert(fd_count <= LAUNCH_MAX_FDS);
	int timeout_ms = milliseconds_until(deadline_ns);
	// Before Linux 5.3 there is no pidfd to tell us that an attached
	// process has ended.
	bool must_poll = launch->attached && launch->pid_fd < 0;
	if (must_poll && (timeout_ms < 0 || timeout_ms > ATTACHED_POLL_MS))
		timeout_ms = ATTACHED_POLL_MS;
	struct pollfd polled[2 + LAUNCH_MAX_FDS] = {
		{ .fd = launch->pid_fd, .events = POLLIN },
		{ .fd = launch->signal_fd, .events = POLLIN },
	};
	for (size_t i = 0; i < fd_count; i++)
		polled[2 + i] =
			(struct pollfd){ .fd = fds[i], .events = POLLIN };
	poll(polled, 2 + fd_count, timeout_ms);
	if (polled[0].revents || (must_poll && has_ended(launch->pid)))
		return LAUNCH_ENDED;

	struct signalfd_siginfo info;
	if (polled[1].revents &&
	    read(launch->signal_fd, &info, sizeof(info)) > 0)
		return handle_signal(launch, &info);
	return LAUNCH_WOKEN;
}

void launch_finish(struct launch *launch)
{
	close(launch->signal_fd);
	if (launch->pid_fd >= 0)
		close(launch->pid_fd);
	if (launch->attached)
		return;
	group_listener_stop(&launch->listener);
	if (launch->held)
		close(launch->gate_fd);
	wait4(launch->pid, &launch->wait_status, 0, &launch->usage);
}

void launch_exit_like(int wait_status)
{
	fflush(NULL);
	// This avoids exit(). The libraries of the user's LD_PRELOAD are loaded
	// in `collect` too, and their exit handlers may fail on the descriptors
	// that we closed.
	if (!WIFSIGNALED(wait_status))
		_exit(WEXITSTATUS(wait_status));
	// Dump no core, since it would overwrite the program's.
	prctl(PR_SET_DUMPABLE, 0);
	take_default_action(WTERMSIG(wait_status));
	// The first process of a container cannot kill itself with a signal, so
	// it exits with the status that a shell would report.
	_exit(128 + WTERMSIG(wait_status));
}
