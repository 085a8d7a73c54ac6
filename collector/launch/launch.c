#include "collector/launch/launch.h"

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
#include "common/safe/program_kind.h"

// How often to look for the end of a process where there are no pidfds.
enum {
	ATTACHED_POLL_MS = 100
};

// What `collect` was started with, and the program must be.
static sigset_t original_mask;
static struct sigaction original_child_action;
static struct rlimit original_file_limit;

void launch_init(void)
{
	// Or a file of ours could become standard error.
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			break;

	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &original_mask);
	// An ignored SIGCHLD would throw the program's status away.
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &original_child_action);

	// Events take a descriptor for each CPU and thread.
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

int launch_failure_status(const struct error *err)
{
	return error_errno(err) == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int launch_report_failure(struct error *err)
{
	int status = error_report("collect", err);
	return status == EXIT_FAILURE ? EXIT_COLLECT_FAILED : status;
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

// A byte from `gate_fd` lets the exec go ahead; its errno goes back that way.
static _Noreturn void become_program(const char *path, char *const *arguments,
				     char *const *environment, int gate_fd)
{
	char go;
	if (read(gate_fd, &go, 1) != 1)
		_exit(EXIT_COLLECT_FAILED);
	setrlimit(RLIMIT_NOFILE, &original_file_limit);
	sigaction(SIGCHLD, &original_child_action, NULL);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
	// Unlike execve(), this hands a script without "#!" to the shell.
	execvpe(path, arguments, environment);
	int number = errno;
	send(gate_fd, &number, sizeof(number), MSG_NOSIGNAL);
	_exit(EXIT_CANNOT_RUN);
}

struct error *launch_prepare(const char *path, char *const *arguments,
			     char *const *environment, struct launch *ret)
{
	*ret = (struct launch){ .pid_fd = -1, .held = true };
	int gate[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return error_from_errno(errno, "cannot start %s", path);
	ret->pid = fork();
	if (ret->pid == 0) {
		close(gate[0]);
		become_program(path, arguments, environment, gate[1]);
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
	witness_start(&ret->witness, ret->pid);
	return NULL;
}

struct error *launch_release(struct launch *launch)
{
	int number = 0;
	send(launch->gate_fd, "", 1, MSG_NOSIGNAL);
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

struct error *launch_attach(pid_t pid, struct launch *ret)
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

static void take_default_action(int signal_number)
{
	signal(signal_number, SIG_DFL);
	raise(signal_number);
	mask_one(SIG_UNBLOCK, signal_number);
	mask_one(SIG_BLOCK, signal_number);
}

// The shell watches us, not the program, so we stop when that does.
static bool program_has_ended(struct launch *launch)
{
	siginfo_t info = { 0 };
	if (waitid(P_PID, launch->pid, &info, WSTOPPED | WNOHANG) == 0 &&
	    info.si_pid) {
		witness_wake_us_with_program(&launch->witness);
		take_default_action(info.si_status);
	}
	info.si_pid = 0;
	return waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) <
		       0 ||
	       info.si_pid;
}

// As a container's first process we inherit every orphan.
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

static void pass_on(struct launch *launch, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	pid_t sender = (pid_t)info->ssi_pid;
	// Our own SIGPIPE or SIGXFSZ, or the witness waking us.
	if (sender && (sender == getpid() || sender == launch->witness.pid))
		return;

	if (witness_received(&launch->witness, number)) {
		// The whole group got it. If we lead that group, the program
		// would have in our place, and could not have left it.
		if (getpgrp() == getpid() &&
		    getpgid(launch->pid) == launch->pid)
			kill(-launch->pid, number);
	} else if (info->ssi_code == SI_QUEUE) {
		union sigval value = { .sival_ptr = (void *)info->ssi_ptr };
		sigqueue(launch->pid, number, value);
	} else if (launch->witness.pid || info->ssi_code != SI_KERNEL) {
		kill(launch->pid, number);
	}
}

static bool ends_the_watch(int signal_number)
{
	struct sigaction action;
	if (signal_number == SIGHUP) // Unless under nohup.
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

enum launch_event launch_wait(struct launch *launch, int fd, int timeout_ms)
{
	bool must_poll = launch->attached && launch->pid_fd < 0;
	if (must_poll && (timeout_ms < 0 || timeout_ms > ATTACHED_POLL_MS))
		timeout_ms = ATTACHED_POLL_MS;
	struct pollfd fds[] = { { .fd = launch->pid_fd, .events = POLLIN },
				{ .fd = launch->signal_fd, .events = POLLIN },
				{ .fd = fd, .events = POLLIN } };
	poll(fds, ARRAY_SIZE(fds), timeout_ms);
	if (fds[0].revents ||
	    (must_poll && kill(launch->pid, 0) < 0 && errno == ESRCH))
		return LAUNCH_ENDED;

	struct signalfd_siginfo info;
	if (fds[1].revents && read(launch->signal_fd, &info, sizeof(info)) > 0)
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
	witness_stop(&launch->witness);
	if (launch->held)
		close(launch->gate_fd);
	wait4(launch->pid, &launch->wait_status, 0, &launch->usage);
}

void launch_exit_like(int wait_status)
{
	fflush(NULL);
	// Not exit(): the user's LD_PRELOAD is in this process too, and its
	// exit handlers may miss the descriptors that we closed.
	if (!WIFSIGNALED(wait_status))
		_exit(WEXITSTATUS(wait_status));
	prctl(PR_SET_DUMPABLE, 0); // Our core would replace the program's.
	take_default_action(WTERMSIG(wait_status));
	_exit(128 + WTERMSIG(wait_status)); // Process 1 outlives its signals.
}
