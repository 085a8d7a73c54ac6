// Decides when a thread's CPU time is due a sample, and how many nanoseconds
// the sample stands for (its weight). Each thread has two sources of signals.
//
// User time comes from a task-clock perf event, which sends a signal each time
// that its period runs out in user mode. The sample weighs that period. The
// first period is a random part of the one that was asked for, yet weighs a
// whole one, so a thread that runs for a tenth of a period has one chance in
// ten of a sample (end_first_period() has an exception). Later periods vary by
// up to a quarter, so that they cannot keep step with periodic work.
//
// System time cannot come from the event, because a signal raised inside the
// kernel would make system calls fail with EINTR. It comes from a CPU timer
// that fires at every scheduler tick, and whose signal arrives as the thread
// returns to user mode. The handler reads how much system time the kernel has
// charged since the last tick, and adds that to a credit. Whenever the credit
// reaches a whole period, the whole periods in it become a sample. Where perf
// events are not allowed, user time is sampled in the same way.
//
// For example, with a period of 10 ms, a tick of 4 ms, and a credit that starts
// at a random 3 ms:
//
//   The tick fell in   Credit (ms)          Sample
//   the kernel         3 + 4 = 7            none
//   user mode          7                    none; the event covers user time
//   the kernel         7 + 4 = 11, then 1   10 ms of system time, at this stack
//
// tick_gauge.h corrects the length of a tick on a busy machine, and
// sample_cost.h lengthens ("widens") the period of a thread whose samples are
// expensive.
#include "collector/preload/clock/cpu_clock.h"

#include "collector/preload/clock/sample_cost.h"
#include "collector/preload/support/note.h"
#include "collector/preload/support/settings.h"
#include "common/safe/random.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"

enum {
	// Changing the event's period costs a third as much as a sample, so
	// each period is kept for several samples: few in a young thread, and
	// more as the thread ages.
	LEAST_SAMPLES_PER_PERIOD = 6,
	MAX_SAMPLES_PER_PERIOD = 24,
	// No period is shorter than this. It is longer than a signal takes to
	// arrive, so a signal normally stands for one overflow and not two.
	LEAST_PERIOD_NS = 50 * NS_PER_US,
	// Three ticks at HZ=100. If more user time than this passed between two
	// timer signals, our signal was blocked, and the time was not spent in
	// the code that has just unblocked it.
	MAX_TICK_NS = 30 * NS_PER_MS,
	// The timer's interval when CPU time is not being profiled.
	IDLE_TIMER_NS = 20 * NS_PER_MS,
	// After this much user time without a signal from the event, we check
	// that the event still works.
	MAX_SILENCE_NS = 20 * NS_PER_MS,
};

// The kernel has three CPU clocks for a thread. The first two advance by whole
// scheduler ticks, and the third counts nanoseconds.
enum cpu_clock_kind {
	TICKED_TOTAL,
	TICKED_USER,
	EXACT_TOTAL
};

// Builds the clock's id as the kernel encodes it. libc has no call for the two
// ticked clocks.
static clockid_t clock_of(pid_t tid, enum cpu_clock_kind kind)
{
	enum {
		PER_THREAD = 4
	};
	return (clockid_t)(~(unsigned)tid << 3 | PER_THREAD | kind);
}

uint64_t thread_cpu_ns(pid_t tid)
{
	return raw_clock_ns(clock_of(tid, EXACT_TOTAL));
}

static uint64_t asked_period_ns(void)
{
	return settings.descriptor.clock_period_us * NS_PER_US;
}

// The shortest period that is safe on this machine: LEAST_PERIOD_NS, or the
// time of ten system calls if that is longer. Under an emulator, a timer
// interrupt can take longer than LEAST_PERIOD_NS. A thread in the kernel would
// then do nothing but take interrupts, and never reach the handler that
// lengthens its period.
static uint64_t least_period_ns(void)
{
	enum {
		TRIES = 3,
		SYSTEM_CALLS = 10
	};
	static uint64_t known_ns;
	uint64_t least_ns = __atomic_load_n(&known_ns, __ATOMIC_RELAXED);
	if (least_ns)
		return least_ns;

	uint64_t call_ns = UINT64_MAX,
		 last_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (int i = 0; i < TRIES; i++) {
		uint64_t now_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		call_ns = MIN(call_ns, now_ns - last_ns);
		last_ns = now_ns;
	}
	least_ns = MAX(LEAST_PERIOD_NS, call_ns * SYSTEM_CALLS);
	__atomic_store_n(&known_ns, least_ns, __ATOMIC_RELAXED);
	return least_ns;
}

// Our timers' signals carry this variable's address, which tells them from the
// signals of the program's own timers.
static char timer_mark;

bool cpu_clock_is_tick(const siginfo_t *info)
{
	return info->si_code == SI_TIMER &&
	       info->si_value.sival_ptr == &timer_mark;
}

static void arm_timer(const struct cpu_clock *clock, bool enable)
{
	// The kernel checks CPU timers only at a tick, so a tiny interval means
	// every tick. When CPU time is not profiled, the timer is needed only
	// to adapt counter periods and to follow the time window, so it can be
	// slower.
	long interval_ns = clock->period_ns ? NS_PER_US : IDLE_TIMER_NS;
	struct timespec interval = { 0, enable ? interval_ns : 0 };
	if (clock->timer >= 0)
		raw_syscall(SYS_timer_settime, clock->timer, 0,
			    (&(struct itimerspec){ interval, interval }), NULL);
}

static void start_timer(struct cpu_clock *clock)
{
	struct sigevent request = { .sigev_value.sival_ptr = &timer_mark,
				    .sigev_signo = clock->signal,
				    .sigev_notify = SIGEV_THREAD_ID,
				    ._sigev_un._tid = clock->tid };
	long failure =
		raw_syscall(SYS_timer_create, clock_of(clock->tid, EXACT_TOTAL),
			    &request, &clock->timer);
	if (failure) {
		static bool noted;
		clock->timer = -1;
		note_add_once(
			&noted,
			(const char *[]){ "system time was not sampled in some "
					  "threads, which got no "
					  "timer; raise ulimit -i",
					  NULL });
	}
	arm_timer(clock, true);
}

static void stop_timer(struct cpu_clock *clock)
{
	if (clock->timer >= 0)
		raw_syscall(SYS_timer_delete, clock->timer);
	clock->timer = -1;
}

// The first period is random, so that a thread that is shorter than a period
// has a chance of a sample in proportion to its length.
static void start_event(struct cpu_clock *clock)
{
	uint64_t first_ns = random_below(&clock->random, clock->period_ns);
	clock->armed_ns = MAX(first_ns, least_period_ns());
	clock->in_first_period = true;
	clock->first_period_start_ns = 0;
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.sample_period = clock->armed_ns };
	event_open(&clock->event, &attr, clock->tid, clock->signal);
}

// The kernel has no clock for system time alone, so this subtracts user time
// from the total. A tick between the two reads can make the result a tick too
// high; advance() then ignores the next, lower reading.
static uint64_t read_system_ns(pid_t tid, uint64_t user_ns)
{
	return raw_clock_ns(clock_of(tid, TICKED_TOTAL)) - user_ns;
}

void cpu_clock_start(struct cpu_clock *clock, pid_t tid, int signal)
{
	*clock = (struct cpu_clock){ .tid = tid,
				     .signal = signal,
				     .random = clock->random,
				     .period_ns = asked_period_ns() };
	clock->event = EVENT_CLOSED;
	if (clock->period_ns) {
		clock->user_credit_ns =
			random_below(&clock->random, clock->period_ns);
		clock->system_credit_ns =
			random_below(&clock->random, clock->period_ns);
		start_event(clock);
		// A thread's clocks keep running across an exec, so they may
		// not be at zero.
		clock->user_ns = raw_clock_ns(clock_of(tid, TICKED_USER));
		clock->system_ns = read_system_ns(tid, clock->user_ns);
	}
	start_timer(clock);
}

void cpu_clock_stop(struct cpu_clock *clock)
{
	event_close(&clock->event);
	stop_timer(clock);
}

void cpu_clock_enable(struct cpu_clock *clock, bool enable)
{
	event_enable(&clock->event, enable);
	arm_timer(clock, enable);
}

void cpu_clock_set_signal(struct cpu_clock *clock, int signal)
{
	clock->signal = signal;
	if (event_check(&clock->event))
		event_set_signal(&clock->event, signal);
	stop_timer(clock);
	start_timer(clock);
}

void cpu_clock_bound(struct cpu_clock *clock, uint64_t least_ns)
{
	if (!clock->period_ns)
		return;
	clock->period_ns = MAX(asked_period_ns(), least_ns);
	clock->widened |= least_ns > asked_period_ns() * 3 / 2;
}

static void add_weight(struct sample *sample, uint32_t source, uint64_t ns)
{
	if (ns)
		sample->weights[sample->weight_count++] =
			(struct sample_weight){ source, ns };
}

// Adds `growth_ns` to the credit, then takes out as many whole periods as the
// credit holds, and returns their length.
static uint64_t spend(uint64_t *credit_ns, uint64_t growth_ns,
		      uint64_t period_ns)
{
	if (!growth_ns)
		return 0;
	*credit_ns += growth_ns;
	uint64_t spent = *credit_ns - *credit_ns % period_ns;
	*credit_ns -= spent;
	return spent;
}

// Returns how far a clock has moved since `*last`, and remembers the new
// reading. A reading that is lower than the last counts as no movement.
static uint64_t advance(uint64_t *last, uint64_t now)
{
	uint64_t growth = excess(now, *last);
	*last += growth;
	return growth;
}

// An event whose enabled time stands still between two reads has been disabled.
static void note_if_disabled(const struct event *event)
{
	struct event_reading first, second;
	static bool noted;
	if (event_read(event, &first) && event_read(event, &second) &&
	    first.enabled_ns == second.enabled_ns)
		note_add_once(
			&noted,
			(const char *[]){
				settings.executable,
				" switched its perf events off, and ours with "
				"them: "
				"that user time is <unsampled>, and counters "
				"missed it; --engine ring is not affected",
				NULL });
}

// A program that bypasses libc can close our event with close_range(), or
// disable it with prctl(). Either shows as user time passing without a signal
// from the event. A closed event is opened again; a disabled one gets a note.
static void watch_event(struct cpu_clock *clock, uint64_t user_growth_ns)
{
	clock->silent_user_ns += user_growth_ns;
	if (clock->silent_user_ns < MAX(MAX_SILENCE_NS, 2 * clock->period_ns))
		return;
	clock->silent_user_ns = 0;
	if (event_check(&clock->event))
		note_if_disabled(&clock->event);
	else
		start_event(clock);
}

// Handles the timer's signal: adds weights for the system time since the last
// tick, and for the user time too if the thread has no event.
static void weigh_tick(struct cpu_clock *clock, struct sample *sample)
{
	uint64_t user_ns = raw_clock_ns(clock_of(clock->tid, TICKED_USER));
	uint64_t user_growth = advance(&clock->user_ns, user_ns);
	// The common case is that user time grew by exactly one tick. Then the
	// tick fell in user mode, which the event samples, and we can save the
	// two system calls that read the other clocks.
	if (user_growth && user_growth == clock->user_tick_ns &&
	    clock->event.fd >= 0) {
		clock->skipped_ticks_ns += user_growth;
		watch_event(clock, user_growth);
		return;
	}

	uint64_t system_growth =
		advance(&clock->system_ns, read_system_ns(clock->tid, user_ns));
	tick_gauge_add(&clock->gauge,
		       clock->skipped_ticks_ns + user_growth + system_growth,
		       thread_cpu_ns(clock->tid));
	clock->skipped_ticks_ns = 0;
	if (user_growth && user_growth <= MAX_TICK_NS && !system_growth)
		clock->user_tick_ns = user_growth;
	if (user_growth > MAX_TICK_NS)
		system_growth = 0;

	if (clock->event.fd >= 0)
		watch_event(clock, user_growth);
	else
		add_weight(
			sample, WEIGHT_USER_NS,
			spend(&clock->user_credit_ns,
			      tick_gauge_worth(&clock->gauge,
					       MIN(user_growth, MAX_TICK_NS)),
			      clock->period_ns));
	add_weight(sample, WEIGHT_SYSTEM_NS,
		   spend(&clock->system_credit_ns,
			 tick_gauge_worth(&clock->gauge, system_growth),
			 clock->period_ns));
}

static void arm_event(struct cpu_clock *clock, uint64_t period_ns)
{
	clock->armed_ns = MAX(period_ns, least_period_ns());
	clock->samples_at_period = 0;
	event_set_period(&clock->event, clock->armed_ns);
}

// Picks a new random period within a quarter of `clock->period_ns`, which is
// what the periods should average. With a fixed period, the samples could keep
// hitting the same phase of a program's periodic work.
static void jitter(struct cpu_clock *clock)
{
	uint64_t period_ns = clock->period_ns * 3 / 4 +
			     random_below(&clock->random, clock->period_ns / 2);
	clock->period_count++;
	// Round to whole microseconds, since such weights compress better.
	arm_event(clock, period_ns - period_ns % NS_PER_US);
}

// Handles the event's first signal, and returns its weight.
//
// If the random first period ran out while the thread was in the kernel, no
// signal was sent, and the event kept repeating that short period until one
// ended in user mode. Giving that signal a whole period's weight would
// overcount threads that start in the kernel. So it weighs nothing, and the
// event is set to fire when a sample would have been due after the missed one.
static uint64_t end_first_period(struct cpu_clock *clock)
{
	struct event_reading reading;
	event_read(&clock->event, &reading);
	uint64_t elapsed_ns = reading.count - clock->first_period_start_ns;
	if (elapsed_ns >= 2 * clock->armed_ns &&
	    clock->armed_ns < clock->period_ns / 2) {
		uint64_t late_ns = elapsed_ns - clock->armed_ns;
		clock->first_period_start_ns = reading.count;
		arm_event(clock, clock->period_ns - late_ns % clock->period_ns);
		return 0;
	}
	clock->in_first_period = false;
	jitter(clock);
	return clock->period_ns;
}

// Handles the event's signal: returns its weight, and picks the next period
// when it is time to.
static uint64_t weigh_overflow(struct cpu_clock *clock)
{
	clock->silent_user_ns = 0;
	if (clock->in_first_period)
		return end_first_period(clock);
	uint64_t weight_ns = clock->armed_ns;
	unsigned samples =
		MIN(LEAST_SAMPLES_PER_PERIOD + clock->period_count / 2,
		    MAX_SAMPLES_PER_PERIOD);
	// cpu_clock_bound() may have moved `period_ns` far from the period in
	// use.
	bool is_stale =
		weight_ns < clock->period_ns / 2 ||
		weight_ns > MAX(clock->period_ns, least_period_ns()) * 2;
	if (++clock->samples_at_period >= samples || is_stale)
		jitter(clock);
	return clock->widened ? widened_weight_ns(weight_ns, clock->armed_ns)
			      : weight_ns;
}

void cpu_clock_weigh(struct cpu_clock *clock, const siginfo_t *info,
		     struct sample *sample)
{
	if (!clock->period_ns)
		return;
	if (cpu_clock_is_tick(info))
		weigh_tick(clock, sample);
	else if (event_sent(&clock->event, info))
		add_weight(sample, WEIGHT_USER_NS, weigh_overflow(clock));
}
