// Runs a command as if on Linux 4.18: newer system calls, advice to madvise()
// and features of perf events are refused, with that kernel's errors. Each
// refusal is also named in the file "refused".
//
// Exits with 77 if this kernel cannot let a supervisor answer system calls.
#include "burn.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	CANNOT_PRETEND = 77
};

#ifdef SECCOMP_USER_NOTIF_FLAG_CONTINUE

// Each is the first that Linux 4.18 does not know.
enum {
	NEW_CALL = 424,
	NEW_ADVICE = 20,
	NEW_FLAG_BIT = 29,
	NEW_SAMPLE_BIT = 20,
	NEW_FORMAT_BIT = 4,
};

static int install_filter(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, NEW_CALL, 5, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 4, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, NEW_ADVICE, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter),
				      filter };
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			    SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
}

// The errno for this call, or 0 to let it through.
static int judge(const struct seccomp_notif *call, FILE *log)
{
	if (call->data.nr != SYS_perf_event_open) {
		fprintf(log, "call %d\n", call->data.nr);
		return call->data.nr == SYS_madvise ? EINVAL : ENOSYS;
	}
	struct perf_event_attr attr = { 0 };
	struct iovec ours = { &attr, PERF_ATTR_SIZE_VER0 };
	struct iovec theirs = { (void *)call->data.args[0],
				PERF_ATTR_SIZE_VER0 };
	process_vm_readv((pid_t)call->pid, &ours, 1, &theirs, 1, 0);
	uint64_t flags;
	memcpy(&flags,
	       (char *)&attr + offsetof(struct perf_event_attr, read_format) +
		       sizeof(attr.read_format),
	       sizeof(flags));
	if (flags >> NEW_FLAG_BIT)
		fprintf(log, "flag %d\n", 63 - __builtin_clzll(flags));
	else if (attr.sample_type >> NEW_SAMPLE_BIT)
		fprintf(log, "sample_type\n");
	else if (attr.read_format >> NEW_FORMAT_BIT)
		fprintf(log, "read_format\n");
	else
		return 0;
	return EINVAL;
}

static void answer(int listener, FILE *log)
{
	struct seccomp_notif call = { 0 };
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
		return;
	struct seccomp_notif_resp reply = { .id = call.id,
					    .error = -judge(&call, log) };
	reply.flags = reply.error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

int main(int argc, char **argv)
{
	FILE *log = fopen("refused", "ae");
	CHECK(argc > 1 && log && setvbuf(log, NULL, _IOLBF, 0) == 0);
	struct pollfd listener = { install_filter(), POLLIN };
	if (listener.fd < 0)
		return CANNOT_PRETEND;
	pid_t child = fork();
	if (child == 0)
		CHECK(execvp(argv[1], argv + 1) == 0);
	int status;
	while (waitpid(child, &status, WNOHANG) == 0) {
		if (poll(&listener, 1, 10) > 0)
			answer(listener.fd, log);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

#else

int main(void)
{
	return CANNOT_PRETEND;
}

#endif
