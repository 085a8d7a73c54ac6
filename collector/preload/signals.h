// collector/preload/signals.h: our signal, and the program's view of it.
//
// We use a signal that the program leaves at its default, if there is one, and
// normally keep it unblocked. The program sees the action and the mask that it
// asked for. signals.c starts with an overview.
//
// A mask is the kernel's: bit N - 1 is signal N. Async-signal-safe.
#ifndef ERPROF_SIGNALS_H
#define ERPROF_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct thread;

struct thread_signals {
	int number; // What this thread's events send.
	// The program's mask when it last blocked that signal, or 0. The block
	// has ended once the others in it are unblocked, as by siglongjmp().
	uint64_t blocked_with;
};

static inline uint64_t signal_bit(int number)
{
	return 1ULL << (number - 1);
}

// The kernel's mask is the first word of libc's.
static inline uint64_t *mask_of(sigset_t *set)
{
	return &set->__val[0];
}

uint64_t signals_block_all(void); // Returns the mask before.
void signals_restore(const uint64_t *mask);

void signals_init(void);
int signals_current(void);

// The functions from here on need all signals blocked.

// Turns the program's `mask` into the one that the thread really runs with.
void signals_attach(struct thread_signals *signals, uint64_t *mask);

// Turns the thread's real `mask` into the one that the program believes it has.
uint64_t signals_program_mask(const struct thread_signals *signals,
			      uint64_t mask);

// Points the thread's events at the current signal, if we have switched.
void signals_follow_switch(struct thread *thread, uint64_t *mask);

// From now on, handlers that run on an alternate stack are not interrupted.
void signals_keep_off_alternate_stacks(void);

void signals_after_fork(void);

// Gives every signal back, in a forked child that is not profiled.
void signals_withdraw(const struct thread *thread, uint64_t *mask);

// Before an exec, and after one that failed. The new program inherits an
// ignored signal only if the kernel's action is SIG_IGN. Signals need not be
// blocked.
void signals_really_ignore(void);
void signals_intercept_again(void);

// So that none of ours is left for the program that an exec starts.
void signals_discard_pending(const struct thread_signals *signals);

// The signals that the program believes the calling thread to block, but that
// are not really blocked. Signals need not be blocked.
uint64_t signals_hidden_mask(void);

// sigaction() as the program sees it. Signals need not be blocked.
int signals_exchange_action(int number, const struct sigaction *action,
			    struct sigaction *old);
// Whether the kernel has our handler for this signal, in place of the
// program's.
bool signals_is_intercepted(int number);

// Whether one of our events or timers sent this signal.
bool signals_is_ours(const siginfo_t *info);

#endif
