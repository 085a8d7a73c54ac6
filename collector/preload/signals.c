#include "collector/preload/signals.h"

#include "collector/preload/process.h"
#include "collector/preload/sampler.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/thread.h"
#include "common/safe/raw_syscall.h"

// SIGURG is ignored by default, so a stray one does no harm. The kernel sends
// neither of the others, and none of the three queues up.
static const int candidates[] = { SIGURG, SIGSTKFLT, SIGPWR };

static struct {
	int current;
	bool locked;
	uint64_t intercepted; // Signals whose real handler is ours.
	uint64_t sent_by_others;
	bool keep_off_alternate_stacks;
	struct sigaction actions[ARRAY_SIZE(candidates)];
	// The bits of each handler's real mask that differ from the program's.
	uint64_t mask_changes[NSIG];
	sighandler_t changed_handlers[NSIG];
} state;

// What the program has set for a candidate, while that is intercepted.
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

// For the program's actions; sampling never takes it.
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
	// libc's own signals too: a cancellation must not unwind through us.
	*mask_of(&ours.sa_mask) = UINT64_MAX;
	// Only a signal that is really ignored stays so across exec.
	bool ignored =
		program->sa_handler == SIG_IGN && number != state.current;
	libc_sigaction(number,
		       ignored && threads_all_use(state.current) ? program
								 : &ours,
		       NULL);
}

// The kernel copies the actions before the memory, so another thread may have
// moved us to a signal for which this child has no handler.
void signals_after_fork(void)
{
	unlock();
	install_our_handler(state.current);
}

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

// With none free we stay, and share the signal with the program.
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

static bool is_ours(const siginfo_t *info)
{
	return info->si_code == POLL_IN || cpu_clock_is_tick(info);
}

// To the thread if it was meant for the thread, else to the process.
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

// Takes a pending signal of ours away, so that it cannot wait behind the
// program's mask. One of the program's is sent again.
static void discard_pending(int number)
{
	uint64_t set = signal_bit(number);
	siginfo_t info = { 0 }, foreign = { 0 };
	while (raw_syscall(SYS_rt_sigtimedwait, &set, &info,
			   &(struct timespec){ 0 }, sizeof(set)) == number) {
		if (!is_ours(&info))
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

static void act_by_default(int number)
{
	if (number == SIGURG)
		return;
	libc_sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL },
		       NULL);
	raw_syscall(SYS_tgkill, raw_syscall(SYS_getpid),
		    raw_syscall(SYS_gettid), number);
}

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
	if (!is_ours(info)) {
		pass_on(number, info, context);
		return;
	}
	struct thread *thread = thread_current();
	if (thread)
		sampler_run(thread, info, context);
}

// A handler's mask should not stop sampling, unless its stack is too small for
// one more frame.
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

// The legacy functions change an action without our knowing.
static void undo_mask_change(int number, struct sigaction *action)
{
	if (action->sa_handler == state.changed_handlers[number])
		*mask_of(&action->sa_mask) ^= state.mask_changes[number];
}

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

// In a child of vfork() or of a raw fork, where we must change nothing of ours.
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

	// Before the lock, since a bad pointer faults.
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
		// A child of vfork() may have changed the action for itself.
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
