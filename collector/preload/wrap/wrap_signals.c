// The functions by which a program sets its signal actions and masks, and waits
// for signals.
#include <errno.h>

#include "collector/preload/process.h"
#include "collector/preload/support/next.h"
#include "collector/preload/thread.h"

EXPORT int sigaction(int number, const struct sigaction *restrict action,
		     struct sigaction *restrict old)
{
	return signals_exchange_action(number, action, old);
}

static sighandler_t exchange_handler(int number, sighandler_t handler,
				     int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	struct sigaction old;
	if (handler == SIG_ERR) {
		errno = EINVAL;
		return SIG_ERR;
	}
	if (!(flags & SA_NODEFER))
		sigaddset(&action.sa_mask, number);
	return signals_exchange_action(number, &action, &old) < 0
		       ? SIG_ERR
		       : old.sa_handler;
}

// The signals that siginterrupt() has marked. For these, signal() installs a
// handler without SA_RESTART.
static uint64_t interrupting;

EXPORT int siginterrupt(int number, int interrupts)
{
	struct sigaction action;
	if (signals_exchange_action(number, NULL, &action) < 0)
		return -1;
	if (interrupts) {
		interrupting |= signal_bit(number);
		action.sa_flags &= ~SA_RESTART;
	} else {
		interrupting &= ~signal_bit(number);
		action.sa_flags |= SA_RESTART;
	}
	return signals_exchange_action(number, &action, NULL);
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
	if (number > 0 && number < NSIG && (interrupting & signal_bit(number)))
		return exchange_handler(number, handler, 0);
	if (!signals_is_intercepted(number))
		return NEXT(signal)(number, handler);
	return exchange_handler(number, handler, SA_RESTART);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
	if (!signals_is_intercepted(number))
		return NEXT(sysv_signal)(number, handler);
	return exchange_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

// glibc's headers turn signal() into this when a program is compiled as strict
// ISO C.
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
	return sysv_signal(number, handler);
}

EXPORT sighandler_t ssignal(int number, sighandler_t handler)
{
	return signal(number, handler);
}

EXPORT sighandler_t bsd_signal(int number, sighandler_t handler);
EXPORT sighandler_t bsd_signal(int number, sighandler_t handler)
{
	return signal(number, handler);
}

EXPORT int sigignore(int number)
{
	return exchange_handler(number, SIG_IGN, SA_NODEFER) == SIG_ERR ? -1
									: 0;
}

EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
	struct sigaction action = { .sa_handler = handler }, old;
	sigset_t just_this, before;
	sigemptyset(&just_this);
	bool hold = handler == SIG_HOLD;
	if (sigaddset(&just_this, number) < 0 ||
	    sigaction(number, hold ? NULL : &action, &old) < 0 ||
	    sigprocmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &just_this, &before) <
		    0)
		return SIG_ERR;
	return sigismember(&before, number) ? SIG_HOLD : old.sa_handler;
}

static int change_one(int how, int number)
{
	sigset_t just_this;
	sigemptyset(&just_this);
	return sigaddset(&just_this, number) < 0
		       ? -1
		       : sigprocmask(how, &just_this, NULL);
}

EXPORT int sighold(int number)
{
	return change_one(SIG_BLOCK, number);
}

EXPORT int sigrelse(int number)
{
	return change_one(SIG_UNBLOCK, number);
}

static int change_bsd_mask(int how, int mask)
{
	sigset_t set, before = { 0 };
	sigemptyset(&set);
	*mask_of(&set) = (unsigned)mask;
	return sigprocmask(how, &set, &before) < 0 ? -1
						   : (int)*mask_of(&before);
}

EXPORT int sigblock(int mask)
{
	return change_bsd_mask(SIG_BLOCK, mask);
}

EXPORT int sigsetmask(int mask)
{
	return change_bsd_mask(SIG_SETMASK, mask);
}

EXPORT int siggetmask(void)
{
	return change_bsd_mask(SIG_BLOCK, 0);
}

static uint64_t mask_after(int how, uint64_t before, uint64_t given)
{
	// The kernel never blocks SIGKILL or SIGSTOP, and libc never blocks the
	// two signals that it uses itself.
	uint64_t never = signal_bit(SIGKILL) | signal_bit(SIGSTOP) |
			 signal_bit(SIGSYS + 1) | signal_bit(SIGSYS + 2);
	if (how == SIG_UNBLOCK)
		return before & ~given;
	return ((how == SIG_BLOCK ? before : 0) | given) & ~never;
}

// Does what `change` does, but leaves our signal unblocked, and reports the old
// mask as the program believes it to be.
static int change_mask(__typeof__(&sigprocmask) change, int how,
		       const sigset_t *set, sigset_t *old)
{
	struct thread *thread = thread_current();
	if (!thread)
		return change(how, set, old);

	struct thread_signals *signals = &thread->signals;
	uint64_t ours = signal_bit(signals->number);
	sigset_t given, before;
	sigemptyset(&before);
	uint64_t asked = set ? set->__val[0] : 0;
	// There is something to remember only if the call names our signal, or
	// the program has it blocked. A child of vfork() gets the mask that it
	// asks for: it has no events, and `signals` is its parent's.
	bool track = set && ((asked & ours) || signals->blocked_with) &&
		     process_is_ours();
	if (track && how != SIG_UNBLOCK) {
		given = *set;
		*mask_of(&given) &= ~ours;
		set = &given;
	}
	int failure = change(how, set, &before);
	if (failure)
		return failure;

	uint64_t believed = signals_program_mask(signals, *mask_of(&before));
	if (track) {
		uint64_t after = mask_after(how, believed, asked);
		signals_attach(signals, &after);
	}
	if (old)
		*mask_of(old) = believed;
	return 0;
}

EXPORT int sigprocmask(int how, const sigset_t *restrict set,
		       sigset_t *restrict old)
{
	return change_mask(NEXT(sigprocmask), how, set, old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *restrict set,
			   sigset_t *restrict old)
{
	return change_mask(NEXT(pthread_sigmask), how, set, old);
}

// If the program has blocked our signal by a raw system call, one of ours may
// be pending, and must not be returned. Waiting again does not stretch the
// timeout: a sleeping thread gets no samples, so any of ours is taken at once.
EXPORT int sigtimedwait(const sigset_t *restrict set, siginfo_t *restrict info,
			const struct timespec *restrict timeout)
{
	for (;;) {
		siginfo_t own;
		siginfo_t *taken = info ? info : &own;
		int number = NEXT(sigtimedwait)(set, taken, timeout);
		if (!signals_is_intercepted(number) || !signals_is_ours(taken))
			return number;
	}
}

EXPORT int sigwaitinfo(const sigset_t *restrict set, siginfo_t *restrict info)
{
	return sigtimedwait(set, info, NULL);
}

EXPORT int sigwait(const sigset_t *restrict set, int *restrict ret)
{
	int number;
	do
		number = sigtimedwait(set, NULL, NULL);
	while (number < 0 && errno == EINTR);
	if (number < 0)
		return errno;
	*ret = number;
	return 0;
}

// Reports the alternate stack that the program set, and never ours. After a
// change, ours goes back in if the program's is missing or too small.
EXPORT int sigaltstack(const stack_t *restrict wanted, stack_t *restrict old)
{
	struct thread *thread = thread_current();
	if (!thread)
		return NEXT(sigaltstack)(wanted, old);

	AUTO(signals_restore) uint64_t mask = signals_block_all();
	struct signal_stack *stack = &thread->signal_stack;
	int result = NEXT(sigaltstack)(wanted, old);
	if (result == 0 && old && old->ss_sp == stack->ours.ss_sp) {
		int running_on_it = old->ss_flags & SS_ONSTACK;
		*old = stack->requested;
		if (!(old->ss_flags & SS_DISABLE))
			old->ss_flags |= running_on_it;
	}
	if (result == 0 && wanted && process_is_ours())
		signal_stack_install(stack);
	return result;
}
