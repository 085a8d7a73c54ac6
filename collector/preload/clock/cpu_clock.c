#include "collector/preload/clock/cpu_clock.h"

#include "collector/preload/clock/sample_cost.h"
#include "collector/preload/support/note.h"
#include "collector/preload/support/settings.h"
#include "common/safe/random.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/safe_io.h"

enum {
	// Setting a period costs a third of a sample, so one serves several;
	// the more, the longer the thread has run.
	LEAST_SAMPLES_PER_PERIOD = 6,
	MAX_SAMPLES_PER_PERIOD = 24,
	// Longer than a signal takes to arrive, so that one overflow can be
	// told from two.
	LEAST_PERIOD_NS = 50 * NS_PER_US,
	// More user time than a few ticks, even at HZ=100, means that the
	// signal was blocked; the place that unblocked it is innocent.
	MAX_TICK_NS = 30 * NS_PER_MS,
	IDLE_TIMER_NS = 20 * NS_PER_MS,
	MAX_SILENCE_NS = 20 * NS_PER_MS,
};

// The kernel's three CPU clocks of a thread.
enum cpu_clock_kind {
	TICKED_TOTAL,
	TICKED_USER,
	EXACT_TOTAL
};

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

// Under emulation an interrupt can take longer than LEAST_PERIOD_NS, and a
// thread in the kernel would never get to the handler that lengthens its
// period.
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

// The address marks a timer's signal as ours.
static char timer_mark;

bool cpu_clock_is_tick(const siginfo_t *info)
{
	return info->si_code == SI_TIMER &&
	       info->si_value.sival_ptr == &timer_mark;
}

static void arm_timer(const struct cpu_clock *clock, bool enable)
{
	// Any interval below a tick means every tick. Without a clock profile
	// the timer only keeps time for counters and for the window.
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

// A random first period gives a short thread its fair chance of a sample.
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

// The two clocks move together, on a tick, which may come between two reads.
static uint64_t read_system_ns(pid_t tid, uint64_t user_ns)
{
	return raw_clock_ns(clock_of(tid, TICKED_TOTAL)) - user_ns;
}

void cpu_clock_start(struct cpu_clock *clock, pid_t tid, int signal)
{
	*clock = (struct cpu_clock){ .tid = tid,
				     .signal = signal,
				     .random = clock->random,
				     .period_ns = asked_period_ns(),
				     .event = EVENT_CLOSED };
	if (clock->period_ns) {
		clock->user_credit_ns =
			random_below(&clock->random, clock->period_ns);
		clock->system_credit_ns =
			random_below(&clock->random, clock->period_ns);
		start_event(clock);
		// They do not start again at an exec.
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

// Spends the whole periods that have built up.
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

static uint64_t advance(uint64_t *last, uint64_t now)
{
	uint64_t growth = excess(now, *last);
	*last += growth;
	return growth;
}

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

// A raw close_range() takes the event with it, and a raw prctl() can stop it.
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

static void weigh_tick(struct cpu_clock *clock, struct sample *sample)
{
	uint64_t user_ns = raw_clock_ns(clock_of(clock->tid, TICKED_USER));
	uint64_t user_growth = advance(&clock->user_ns, user_ns);
	// Most ticks go to user time whole, and the event has sampled that.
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

// Periodic work would beat with a steady period.
static void jitter(struct cpu_clock *clock)
{
	uint64_t period_ns = clock->period_ns * 3 / 4 +
			     random_below(&clock->random, clock->period_ns / 2);
	clock->period_count++;
	// Whole microseconds compress better.
	arm_event(clock, period_ns - period_ns % NS_PER_US);
}

// An overflow in the kernel sends nothing, and the short first period repeats.
// Taking the repeat as a sample would favour threads that start in the kernel.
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

static uint64_t weigh_overflow(struct cpu_clock *clock)
{
	clock->silent_user_ns = 0;
	if (clock->in_first_period)
		return end_first_period(clock);
	uint64_t weight_ns = clock->armed_ns;
	unsigned samples =
		MIN(LEAST_SAMPLES_PER_PERIOD + clock->period_count / 2,
		    MAX_SAMPLES_PER_PERIOD);
	// The mean may have been widened or narrowed since.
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
