// Wraps prctl() and syscall(), by which a program installs a seccomp filter.
//
// A filter that kills for one of our system calls would kill the program at its
// next sample. So we run each filter on our calls before it is installed, and
// stop recording if it would do harm.
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "collector/preload/process.h"
#include "collector/preload/support/courier.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/note.h"
#include "collector/preload/support/own_memory.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/thread.h"
#include "common/arch/host.h"
#include "common/safe/macros.h"
#include "common/safe/raw_syscall.h"

// The filter must allow these, or our handler could not run and return.
static const int vital_calls[] = { SYS_rt_sigreturn, SYS_rt_sigprocmask };

// Our other system calls. The filter may make these fail with an errno, but
// must not kill or trap for them.
static const int other_calls[] = {
	SYS_clock_gettime, SYS_close,
	SYS_faccessat,	   SYS_fcntl,
	SYS_futex,	   SYS_getgid,
	SYS_getpid,	   SYS_getppid,
	SYS_getrusage,	   SYS_gettid,
	SYS_getuid,	   SYS_ioctl,
	SYS_madvise,	   SYS_mmap,
	SYS_mprotect,	   SYS_munlock,
	SYS_munmap,	   SYS_newfstatat,
	SYS_openat,	   SYS_perf_event_open,
	SYS_prctl,	   SYS_pread64,
	SYS_prlimit64,	   SYS_process_vm_readv,
	SYS_fallocate,	   SYS_pwrite64,
	SYS_read,	   SYS_readlinkat,
	SYS_rt_sigaction,  SYS_rt_sigtimedwait,
	SYS_sigaltstack,   SYS_timer_create,
	SYS_timer_delete,  SYS_timer_settime,
	SYS_write,
};

static bool jump_is_taken(struct sock_filter step, uint32_t value)
{
	switch (BPF_OP(step.code)) {
	case BPF_JEQ:
		return value == step.k;
	case BPF_JGT:
		return value > step.k;
	case BPF_JGE:
		return value >= step.k;
	default:
		return value & step.k;
	}
}

// Interprets the filter's BPF program for a system call whose arguments are all
// 0, and returns its action. It knows the instructions that libseccomp and
// hand-written filters use. Any other is taken to kill the process.
static uint32_t action_for(const struct sock_fprog *filter, int call)
{
	uint32_t value = 0;
	for (size_t at = 0; at < filter->len; at++) {
		struct sock_filter step = filter->filter[at];
		switch (step.code) {
		case BPF_LD | BPF_W | BPF_ABS:
			value = step.k == offsetof(struct seccomp_data, nr)
					? (uint32_t)call
					: 0;
			if (step.k == offsetof(struct seccomp_data, arch))
				value = HOST_AUDIT_ARCH;
			break;
		case BPF_ALU | BPF_AND:
			value &= step.k;
			break;
		case BPF_JMP:
			at += step.k;
			break;
		case BPF_JMP | BPF_JEQ:
		case BPF_JMP | BPF_JGT:
		case BPF_JMP | BPF_JGE:
		case BPF_JMP | BPF_JSET:
			at += jump_is_taken(step, value) ? step.jt : step.jf;
			break;
		case BPF_RET:
			return step.k & SECCOMP_RET_ACTION_FULL;
		default:
			return SECCOMP_RET_KILL_PROCESS;
		}
	}
	return SECCOMP_RET_KILL_PROCESS;
}

static bool lets_through(uint32_t action)
{
	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

static bool kills_for(const struct sock_fprog *filter, const int *calls,
		      size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t action = action_for(filter, calls[i]);
		if (!lets_through(action) && action != SECCOMP_RET_ERRNO)
			return true;
	}
	return false;
}

// Returns whether the filter forbids sampling. If it forbids only the handover
// of binaries, that alone is given up.
static bool examine_filter(const struct sock_fprog *filter)
{
	// libseccomp tests for kernel features by passing invalid filters. The
	// kernel will refuse those, and we must not crash on them.
	if (!memory_is_readable((uint64_t)filter) || !filter->len ||
	    !memory_is_readable((uint64_t)filter->filter) ||
	    !memory_is_readable((uint64_t)(filter->filter + filter->len - 1)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(vital_calls); i++) {
		if (!lets_through(action_for(filter, vital_calls[i])))
			return true;
	}
	static const int handover_calls[] = { HANDOVER_CALLS };
	if (kills_for(filter, handover_calls, ARRAY_SIZE(handover_calls)))
		courier_forbid();
	courier_accept_filter();
	return kills_for(filter, other_calls, ARRAY_SIZE(other_calls));
}

static void before_seccomp(bool strict, long filter)
{
	if (!settings.loaded || process_has_withdrawn() ||
	    !(strict || examine_filter((const struct sock_fprog *)filter)))
		return;
	note_add((const char *[]){
		settings.executable,
		" and what it started were not profiled "
		"from when it installed a "
		"seccomp filter that forbids sampling; "
		"--engine ring can profile them",
		settings.descriptor.trace_heap
			? "; what it freed afterwards is shown as leaks"
			: NULL,
		NULL });
	process_withdraw();
}

static void before_prctl(long option, long mode, long filter)
{
	if ((int)option == PR_SET_SECCOMP)
		before_seccomp(mode == SECCOMP_MODE_STRICT, filter);
}

// libc declares both functions as variadic, but fixed arguments are passed in
// the same way. With fixed arguments the compiler can end each wrapper in a
// tail call, which leaves no frame of ours for the child of syscall(SYS_clone)
// to return through.
EXPORT long wrap_syscall(long number, long a, long b, long c, long d, long e,
			 long f) __asm__("syscall");
EXPORT int wrap_prctl(long option, long a, long b, long c,
		      long d) __asm__("prctl");

// PR_TASK_PERF_EVENTS_DISABLE stops every event that the thread opened, ours
// included. The program means only its own, so enable ours again.
static int disable_perf_events_but_ours(void)
{
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	long result = raw_syscall(SYS_prctl, PR_TASK_PERF_EVENTS_DISABLE);
	if (process_is_ours())
		threads_enable_all_events();
	return (int)libc_result(result);
}

static bool disables_our_events(long option)
{
	return (int)option == PR_TASK_PERF_EVENTS_DISABLE &&
	       process_is_active();
}

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	// Before our constructor has run, make the system call directly. The
	// caller may be an allocator that is starting up, and dlsym() could
	// call back into it.
	if (!next_syscall)
		return libc_result(raw_syscall6(number, a, b, c, d, e, f));
	if (number == SYS_prctl && disables_our_events(a))
		return disable_perf_events_but_ours();
	if (number == SYS_prctl)
		before_prctl(a, b, c);
	else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER)
		before_seccomp(false, c);
	else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT &&
		 !(int)b)
		before_seccomp(true, 0);
	return next_syscall(number, a, b, c, d, e, f);
}

int wrap_prctl(long option, long a, long b, long c, long d)
{
	if (!next_prctl)
		return (int)libc_result(
			raw_syscall(SYS_prctl, option, a, b, c, d));
	if (disables_our_events(option))
		return disable_perf_events_but_ours();
	before_prctl(option, a, b);
	return next_prctl(option, a, b, c, d);
}
