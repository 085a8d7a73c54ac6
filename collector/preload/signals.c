// Samples are taken in a signal handler, but the program must be able to use
// every signal as if we were not there. This file keeps up that appearance.
//
// Actions. Once we have used a signal it is "intercepted": the kernel has our
// handler for it, and the action that the program set is only stored here. Our
// handler takes a sample if one of our events or timers sent the signal.
// Otherwise it does what the kernel would have done with the program's action.
//
// Masks. Our signal normally stays unblocked, or sampling would stop; pass_on()
// and mask_change_for() have the exceptions. When the program blocks it, the
// thread remembers that, and reports the signal as blocked when asked. So each
// thread has a real mask and the program's mask, which differ in that one bit.
//
// Switching. When the program shows that it uses our signal, we switch to the
// next free candidate, or share the signal if none is free. Each thread
// redirects its own events the next time that it runs our code.
//
// For example:
//
// 1. We start on SIGURG. The program blocks all signals. We block all but
//    SIGURG, and sigprocmask() tells the program that all are blocked.
// 2. Another process sends SIGURG. Our handler sees that it is not a sample,
//    and that the program believes it blocked.
// 3. We switch to SIGSTKFLT, really block SIGURG, and send that signal again.
//    It stays pending, as the program expects.
// 4. The program unblocks SIGURG. The signal reaches our handler again, which
//    calls the program's.
#include "collector/preload/signals.h"

#include "collector/preload/process.h"
#include "collector/preload/sampler.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/thread.h"
#include "common/safe/raw_syscall.h"

// The signals that we may use, best first. SIGURG is ignored by default, so a
// stray one does no harm. The kernel never sends the other two. None is a
// real-time signal, so they cannot pile up in a queue.
static const int candidates[] = { SIGURG, SIGSTKFLT, SIGPWR };

static struct {
	// The signal that our events should send.
	int current;
	bool locked;
	uint64_t intercepted; // Signals whose real handler is ours.
	// Signals that arrived from elsewhere while the program blocked them.
	// The program evidently uses these, so we do not pick them.
	uint64_t sent_by_others;
	bool keep_off_alternate_stacks;
	// The actions that the program has set for intercepted signals.
	struct sigaction actions[ARRAY_SIZE(candidates)];
	// For each other signal: the bits that we flipped in its action's
	// sa_mask, and the handler that the action had then.
	uint64_t mask_changes[NSIG];
	sighandler_t changed_handlers[NSIG];
} state;

// The action that the program has set for a candidate. It is valid only while
// that signal is intercepted.
static struct sigaction *program_action(int number)
{
	size_t i = 0;
	while (i < ARRAY_SIZE(candidates) - 1 && candidates[i] != number)
		i++;
	return &state.actions[i];
}

uint64_t signals_block_all(void)
{
	uint64_t all = UINT64_MAX, before = 0;
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before,
		    sizeof(all));
	return before;
}

void signals_restore(const uint64_t *mask)
{
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, NULL, sizeof(*mask));
}

// This lock guards the signal actions in `state`. Taking a sample never needs
// it.
static void lock(void)
{
	while (__atomic_exchange_n(&state.locked, true, __ATOMIC_ACQUIRE))
		raw_syscall(SYS_nanosleep, (&(struct timespec){ 0, 1000 }),
			    NULL);
}

static void unlock(void)
{
	__atomic_store_n(&state.locked, false, __ATOMIC_RELEASE);
}

int signals_current(void)
{
	return __atomic_load_n(&state.current, __ATOMIC_ACQUIRE);
}

bool signals_is_intercepted(int number)
{
	return number > 0 && number < NSIG &&
	       (state.intercepted & signal_bit(number));
}

static bool has_handler(const struct sigaction *action)
{
	return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void on_signal(int number, siginfo_t *info, void *context);

// Sets the kernel's action for an intercepted signal. Where the program has a
// handler, ours takes over its SA_RESTART and SA_ONSTACK flags, so that the
// program's signals behave as it asked.
static void install_our_handler(int number)
{
	const struct sigaction *program = program_action(number);
	int flags = SA_RESTART | SA_ONSTACK;
	if (has_handler(program))
		flags &= program->sa_flags;
	if (number == state.current)
		flags |= SA_ONSTACK;
	struct sigaction ours = { .sa_sigaction = on_signal,
				  .sa_flags = SA_SIGINFO | flags };
	// Block every signal in our handler, even those that sigfillset()
	// leaves to libc: a thread cancellation must not unwind through a
	// half-written sample.
	*mask_of(&ours.sa_mask) = UINT64_MAX;
	// exec keeps a signal ignored only if the kernel knows it to be. So
	// once no thread samples with a signal that the program ignores, the
	// kernel gets the program's own action.
	bool ignored =
		program->sa_handler == SIG_IGN && number != state.current;
	libc_sigaction(number,
		       ignored && threads_all_use(state.current) ? program
								 : &ours,
		       NULL);
}

// fork() copies the signal actions before it copies memory. If another thread
// switched signals in between, the child's memory names a signal for which the
// child has no handler, so install it again. That thread may also have held the
// lock.
void signals_after_fork(void)
{
	unlock();
	install_our_handler(state.current);
}

// Whether neither the program nor collect's own options use this signal.
static bool is_free(int number)
{
	const struct descriptor *asked = &settings.descriptor;
	struct sigaction action = *program_action(number);
	if (!signals_is_intercepted(number))
		libc_sigaction(number, NULL, &action);
	return action.sa_handler == SIG_DFL &&
	       !(state.sent_by_others & signal_bit(number)) &&
	       number != asked->pause_signal && number != asked->sample_signal;
}

// Keeps the current signal if it is still free, or else switches to the first
// free candidate. If none is free, we share the current one with the program.
static void choose_signal(void)
{
	int before = state.current, chosen = before ? before : candidates[0];
	for (size_t i = 0; i < ARRAY_SIZE(candidates) && !is_free(chosen);
	     i++) {
		if (is_free(candidates[i]))
			chosen = candidates[i];
	}
	if (!signals_is_intercepted(chosen)) {
		libc_sigaction(chosen, NULL, program_action(chosen));
		install_our_handler(chosen);
		state.intercepted |= signal_bit(chosen);
	}
	__atomic_store_n(&state.current, chosen, __ATOMIC_RELEASE);
	install_our_handler(chosen);
	if (before && before != chosen)
		install_our_handler(before);
}

void signals_init(void)
{
	signal_stack_init();
	choose_signal();
}

void signals_attach(struct thread_signals *signals, uint64_t *mask)
{
	uint64_t ours = signal_bit(signals->number);
	signals->blocked_with = *mask & ours ? *mask : 0;
	*mask &= ~ours;
}

// A mask can be restored without our wrappers seeing it, as by siglongjmp() or
// a return from a handler. So our signal counts as blocked only while all the
// signals that were blocked together with it still are.
uint64_t signals_program_mask(const struct thread_signals *signals,
			      uint64_t mask)
{
	uint64_t ours = signal_bit(signals->number);
	bool holds = signals->blocked_with &&
		     !(signals->blocked_with & ~(mask | ours));
	return holds ? mask | ours : mask;
}

uint64_t signals_hidden_mask(void)
{
	const struct thread *thread = thread_current();
	if (!thread || !thread->signals.blocked_with)
		return 0;
	uint64_t mask = 0;
	raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(mask));
	return signals_program_mask(&thread->signals, mask) & ~mask;
}

bool signals_is_ours(const siginfo_t *info)
{
	return event_any_sent(info) || cpu_clock_is_tick(info);
}

// Sends one of the program's signals again, with its siginfo where the kernel
// allows that: to this thread if it was sent to the thread, else to the
// process.
static void send_again(const siginfo_t *info)
{
	long pid = raw_syscall(SYS_getpid);
	if (info->si_code == SI_TKILL)
		raw_syscall(SYS_rt_tgsigqueueinfo, pid, raw_syscall(SYS_gettid),
			    info->si_signo, info);
	else if (raw_syscall(SYS_rt_sigqueueinfo, raw_syscall(SYS_gettid),
			     info->si_signo, info) < 0)
		raw_syscall(SYS_kill, pid, info->si_signo);
}

// Removes our pending samples on this signal, which the program would otherwise
// receive later. If that also removes one of the program's, it is sent again.
static void discard_pending(int number)
{
	uint64_t set = signal_bit(number);
	siginfo_t info = { 0 }, foreign = { 0 };
	while (raw_syscall(SYS_rt_sigtimedwait, &set, &info,
			   &(struct timespec){ 0 }, sizeof(set)) == number) {
		if (!signals_is_ours(&info))
			foreign = info;
	}
	if (foreign.si_signo)
		send_again(&foreign);
}

void signals_follow_switch(struct thread *thread, uint64_t *mask)
{
	int before = thread->signals.number, number = signals_current();
	if (before == number)
		return;
	*mask = signals_program_mask(&thread->signals, *mask);
	thread->signals.number = number;
	signals_attach(&thread->signals, mask);
	cpu_clock_set_signal(&thread->clock, number);
	counters_set_signal(&thread->counters, number);
	discard_pending(before);
}

// SIGURG is ignored by default. The other candidates end the process, so
// restore the default action and raise the signal again.
static void act_by_default(int number)
{
	if (number == SIGURG)
		return;
	libc_sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL },
		       NULL);
	raw_syscall(SYS_tgkill, raw_syscall(SYS_getpid),
		    raw_syscall(SYS_gettid), number);
}

// Calls the program's handler, with the mask that the kernel would have given
// it, except that our signal stays unblocked so that the handler is sampled.
static void call_handler(const struct sigaction *action, siginfo_t *info,
			 ucontext_t *context, const struct thread *thread)
{
	int number = info->si_signo;
	uint64_t mask =
		*mask_of(&context->uc_sigmask) | action->sa_mask.__val[0];
	if (thread && !state.keep_off_alternate_stacks)
		mask &= ~signal_bit(thread->signals.number);
	if (!(action->sa_flags & SA_NODEFER))
		mask |= signal_bit(number);
	signals_restore(&mask);
	if (action->sa_flags & SA_SIGINFO)
		action->sa_sigaction(number, info, context);
	else
		action->sa_handler(number);
}

// Does what the kernel would have done with a signal that is not ours.
__attribute__((noinline)) static void pass_on(int number, siginfo_t *info,
					      ucontext_t *context)
{
	struct thread *thread = process_is_ours() ? thread_current() : NULL;
	uint64_t *mask = mask_of(&context->uc_sigmask),
		 bit = signal_bit(number);
	bool blocked =
		thread &&
		(signals_program_mask(&thread->signals, *mask) & ~*mask & bit);

	lock();
	struct sigaction action = *program_action(number);
	if (!blocked && has_handler(&action) &&
	    (action.sa_flags & SA_RESETHAND))
		program_action(number)->sa_handler = SIG_DFL;
	if (thread && blocked) {
		state.sent_by_others |= bit;
		choose_signal();
	}
	unlock();
	if (thread)
		signals_follow_switch(thread, mask);

	if (blocked) {
		*mask |= bit;
		send_again(info);
	} else if (action.sa_handler == SIG_DFL) {
		act_by_default(number);
	} else if (action.sa_handler != SIG_IGN) {
		call_handler(&action, info, context, thread);
	}
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	if (!signals_is_ours(info)) {
		pass_on(number, info, context);
		return;
	}
	struct thread *thread = thread_current();
	if (thread)
		sampler_run(thread, info, context);
}

// The bits to flip in the sa_mask of one of the program's actions. Normally we
// take our signal out, so that the handler is sampled. But if the handler runs
// on an alternate stack that is too small for one more signal frame, we put it
// in.
static uint64_t mask_change_for(const struct sigaction *action)
{
	uint64_t ours = signal_bit(state.current),
		 mask = action->sa_mask.__val[0];
	if (!has_handler(action))
		return 0;
	if (state.keep_off_alternate_stacks && (action->sa_flags & SA_ONSTACK))
		return ~mask & ours;
	return mask & ours;
}

// Gives an action that was read from the kernel the sa_mask that the program
// set. signal() and its like replace an action without passing through this
// file, so our change is undone only if the handler is still the same.
static void undo_mask_change(int number, struct sigaction *action)
{
	if (action->sa_handler == state.changed_handlers[number])
		*mask_of(&action->sa_mask) ^= state.mask_changes[number];
}

// sigaction() for a signal that is not intercepted. Only its sa_mask is
// adjusted.
static int exchange_real_action(__typeof__(&sigaction) exchange, int number,
				const struct sigaction *action,
				struct sigaction *old)
{
	struct sigaction changed;
	uint64_t change = action ? mask_change_for(action) : 0;
	if (action) {
		changed = *action;
		*mask_of(&changed.sa_mask) ^= change;
	}
	if (exchange(number, action ? &changed : NULL, old) < 0)
		return -1;
	if (old)
		undo_mask_change(number, old);
	if (action) {
		state.mask_changes[number] = change;
		state.changed_handlers[number] = changed.sa_handler;
	}
	return 0;
}

void signals_keep_off_alternate_stacks(void)
{
	if (state.keep_off_alternate_stacks)
		return;
	lock();
	state.keep_off_alternate_stacks = true;
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (signals_is_intercepted(number) ||
		    (number > SIGSYS && number < SIGRTMIN) ||
		    exchange_real_action(libc_sigaction, number, NULL,
					 &action) < 0)
			continue;
		if (has_handler(&action) && (action.sa_flags & SA_ONSTACK))
			exchange_real_action(libc_sigaction, number, &action,
					     NULL);
	}
	unlock();
}

// sigaction() that leaves `state` alone. It is for a child of vfork(), which
// shares that memory with its parent, for a process that is not being recorded,
// and for an invalid signal number.
static int exchange_in_child(int number, const struct sigaction *action,
			     struct sigaction *old)
{
	if (NEXT(sigaction)(number, action, old) < 0)
		return -1;
	if (old && old->sa_sigaction == on_signal)
		*old = *program_action(number);
	else if (old)
		undo_mask_change(number, old);
	return 0;
}

int signals_exchange_action(int number, const struct sigaction *action,
			    struct sigaction *old)
{
	if (number <= 0 || number >= NSIG || !process_is_ours())
		return exchange_in_child(number, action, old);

	// Copy the action before taking the lock, so that a bad pointer cannot
	// fault while we hold it.
	struct sigaction wanted = action ? *action : (struct sigaction){ 0 };
	struct sigaction before = { 0 };
	int result = 0;
	uint64_t mask = signals_block_all();
	lock();
	if (signals_is_intercepted(number)) {
		before = *program_action(number);
		if (action) {
			*program_action(number) = wanted;
			choose_signal();
		}
	} else {
		result = exchange_real_action(NEXT(sigaction), number,
					      action ? &wanted : NULL, &before);
	}
	if (thread_current())
		signals_follow_switch(thread_current(), &mask);
	if (action && signals_is_intercepted(number))
		install_our_handler(number);
	unlock();
	signals_restore(&mask);
	if (old && result == 0)
		*old = before;
	return result;
}

void signals_withdraw(const struct thread *thread, uint64_t *mask)
{
	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		if (signals_is_intercepted(candidates[i]))
			libc_sigaction(candidates[i],
				       program_action(candidates[i]), NULL);
	}
	state.intercepted = 0;
	if (thread) {
		*mask = signals_program_mask(&thread->signals, *mask);
		signal_stack_remove(&thread->signal_stack);
	}
}

void signals_really_ignore(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		int number = candidates[i];
		struct sigaction real;
		// Ask the kernel too: a child of vfork() may have set an action
		// of its own, which `state` does not show.
		if (program_action(number)->sa_handler == SIG_IGN &&
		    signals_is_intercepted(number) &&
		    libc_sigaction(number, NULL, &real) == 0 &&
		    real.sa_sigaction == on_signal)
			libc_sigaction(number, program_action(number), NULL);
	}
}

void signals_intercept_again(void)
{
	if (program_action(signals_current())->sa_handler == SIG_IGN)
		install_our_handler(signals_current());
}

void signals_discard_pending(const struct thread_signals *signals)
{
	discard_pending(signals->number);
}
