// Each counter is a perf event that signals the thread after a period of so
// many events. A sample weighs the program's events since the counter's last
// sample, with the corrections of take_weight().
//
// Unless the user fixed the period, it adapts so that samples come at the rate
// that was asked for. Every few samples a "review" compares the time between
// samples with the wanted interval, and scales the period to match. Even a
// fixed period is lengthened if our own handler keeps using up over half of it
// (counters_leave()).
#include "collector/preload/counters.h"

#include <errno.h>

#include "collector/preload/support/note.h"
#include "collector/preload/support/settings.h"
#include "common/safe/macros.h"
#include "common/safe/random.h"

enum {
	SAMPLES_PER_REVIEW = 16,
	// If samples come FAR_TOO_FAST times more often than is wanted, the
	// review comes after fewer samples, and may lengthen the period by
	// more.
	SAMPLES_PER_EARLY_REVIEW = 4,
	FAR_TOO_FAST = 16,
	// One review divides the period of a rare event by at most this.
	MAX_SHRINKAGE = 16,
	// A sample weighs at most this many periods. Any excess was counted
	// while our signal was blocked or the event was throttled, so we cannot
	// say where.
	MAX_PERIODS_A_SAMPLE = 4,
	MAX_SELF_CAUSED_SAMPLES = 3,
	// A shorter period on a hardware counter would flood the CPU with
	// interrupts.
	LEAST_HARDWARE_PERIOD = 101,
	// Most programs have few page faults, and have them in bursts, so such
	// software events start with a short period.
	FIRST_FAULT_PERIOD = 7,
};

// The latest adapted period of each counter. A new thread starts from it.
static uint64_t learned_periods[MAX_COUNTER_ENTRIES];

// Whether this is a software event that counts occurrences, such as page
// faults, and not time.
static bool counts_faults(const struct counter_entry *entry)
{
	return entry->type == PERF_TYPE_SOFTWARE &&
	       entry->config != PERF_COUNT_SW_CPU_CLOCK &&
	       entry->config != PERF_COUNT_SW_TASK_CLOCK;
}

static uint64_t *learned_period(const struct counter_entry *entry)
{
	return &learned_periods[entry - settings.descriptor.counters];
}

static uint64_t starting_period(const struct counter_entry *entry)
{
	uint64_t learned =
		__atomic_load_n(learned_period(entry), __ATOMIC_RELAXED);
	if (learned)
		return learned;
	if (entry->min_time_ns && counts_faults(entry))
		return FIRST_FAULT_PERIOD;
	return MAX(entry->period, 1);
}

static void note_failure(const struct counter_entry *entry, const char *cause)
{
	static bool noted[MAX_COUNTERS];
	note_add_once(
		&noted[entry->tag],
		(const char *[]){ entry->name,
				  " was not counted in some or all threads: ",
				  cause, NULL });
}

static void start_counter(struct counters *counters,
			  const struct counter_entry *entry, pid_t tid,
			  int signal)
{
	if (!entry->count_user) {
		note_failure(entry, "it needs collect's ring engine");
		return;
	}
	struct counter *counter = &counters->items[counters->count];
	*counter = (struct counter){ .entry = entry,
				     .period = starting_period(entry),
				     .in_first_period = true };
	counter->armed = 1 + random_below(&counters->random, counter->period);
	counter->next_overflow = counter->armed;

	struct perf_event_attr attr;
	counter_entry_to_attr(entry, &attr);
	attr.sample_period = counter->armed;
	int failure = event_open(&counter->event, &attr, tid, signal);
	if (failure)
		note_failure(entry, failure == -ENOENT
					    ? "this machine has no such counter"
					    : errno_text(-failure));
	else
		counters->count++;
}

void counters_start(struct counters *counters, pid_t tid, int signal)
{
	counters->count = 0;
	counters->widened = false;
	counters->least_interval_ns = 0;
	for (size_t i = 0; i < settings.descriptor.counter_count; i++)
		start_counter(counters, &settings.descriptor.counters[i], tid,
			      signal);
}

void counters_stop(struct counters *counters)
{
	for (size_t i = 0; i < counters->count; i++)
		event_close(&counters->items[i].event);
	counters->count = 0;
}

void counters_enable(struct counters *counters, bool enable)
{
	for (size_t i = 0; i < counters->count; i++)
		event_enable(&counters->items[i].event, enable);
}

void counters_set_signal(struct counters *counters, int signal)
{
	for (size_t i = 0; i < counters->count; i++) {
		if (event_check(&counters->items[i].event))
			event_set_signal(&counters->items[i].event, signal);
	}
}

static void add_growth(struct event_reading *total,
		       const struct event_reading *before,
		       const struct event_reading *now)
{
	total->count += now->count - before->count;
	total->enabled_ns += now->enabled_ns - before->enabled_ns;
	total->running_ns += now->running_ns - before->running_ns;
}

void counters_enter(struct counters *counters, bool recording)
{
	for (size_t i = 0; i < counters->count; i++) {
		struct counter *counter = &counters->items[i];
		struct event_reading now;
		if (!event_read(&counter->event, &now)) {
			if (!event_check(&counter->event))
				note_failure(
					counter->entry,
					"the program closed its descriptor");
			continue;
		}
		if (recording)
			add_growth(&counter->total, &counter->last, &now);
		counter->pending += now.count - counter->last.count;
		counter->last = now;
	}
}

static void arm(struct counter *counter, uint64_t period)
{
	counter->armed = MAX(period, 1);
	counter->just_armed = true;
	event_set_period(&counter->event, counter->armed);
}

static void set_period(struct counter *counter, uint64_t period)
{
	uint64_t least =
		counts_faults(counter->entry) ? 1 : LEAST_HARDWARE_PERIOD;
	counter->period = MIN(MAX(period, least), UINT64_MAX >> 8);
	__atomic_store_n(learned_period(counter->entry), counter->period,
			 __ATOMIC_RELAXED);
}

void counters_leave(struct counters *counters)
{
	for (size_t i = 0; i < counters->count; i++) {
		struct counter *counter = &counters->items[i];
		struct event_reading now;
		if (!event_read(&counter->event, &now))
			continue;
		// These events were caused by our own handler. If it keeps
		// using up over half a period, the program hardly runs between
		// samples, so lengthen the period, even one that the user
		// fixed.
		uint64_t own = now.count - counter->last.count;
		if (counter->just_sampled)
			counter->self_caused_samples =
				own > counter->period / 2
					? counter->self_caused_samples + 1
					: 0;
		if (counter->self_caused_samples > MAX_SELF_CAUSED_SAMPLES) {
			counter->self_caused_samples = 0;
			counters->widened |= !counter->entry->min_time_ns;
			set_period(counter, own * 8);
			arm(counter, counter->period);
		}
		if (counter->just_armed)
			counter->next_overflow = now.count + counter->armed;
		counter->just_armed = counter->just_sampled = false;
		counter->last = now;
	}
}

static uint64_t wanted_interval_ns(const struct counters *counters,
				   const struct counter *counter)
{
	return MAX(counter->entry->min_time_ns,
		   counters->least_interval_ns * counters->count);
}

static uint64_t time_under_review_ns(const struct counter *counter)
{
	return counter->last.running_ns - counter->review_start.running_ns;
}

static void end_review(struct counter *counter)
{
	counter->review_start = counter->last;
	counter->samples = 0;
}

// Scales the period towards the wanted interval, but at most by a factor of two
// at a time, or four if the samples come far too fast. A larger step could
// leave the rest of a burst of events without samples.
static void review_after_sample(struct counters *counters,
				struct counter *counter)
{
	uint64_t wanted_ns = wanted_interval_ns(counters, counter);
	uint64_t interval_ns =
		time_under_review_ns(counter) / ++counter->samples;
	bool far_too_fast = interval_ns < wanted_ns / FAR_TOO_FAST;
	if (counter->samples <
	    (far_too_fast ? SAMPLES_PER_EARLY_REVIEW : SAMPLES_PER_REVIEW))
		return;

	unsigned __int128 fitting = (unsigned __int128)counter->period *
				    wanted_ns / MAX(interval_ns, 1);
	uint64_t most = counter->period * (far_too_fast ? 4 : 2);
	set_period(counter, MAX(MIN(fitting, most), counter->period / 2));
	arm(counter,
	    counter->period - counter->period / 8 +
		    random_below(&counters->random, counter->period / 4));
	end_review(counter);
}

// Shortens the period of an event that has become so rare that its samples come
// four times too seldom. The events since the last sample are dropped: a sample
// stands for half a period on each side of it, so on average they are covered.
static void review_in_silence(struct counters *counters,
			      struct counter *counter)
{
	uint64_t wanted_ns = wanted_interval_ns(counters, counter);
	uint64_t elapsed_ns = time_under_review_ns(counter);
	if (elapsed_ns < wanted_ns * 4 * (counter->samples + 1))
		return;

	uint64_t events = counter->last.count - counter->review_start.count;
	uint64_t before = counter->period;
	set_period(counter, MAX(events / (elapsed_ns / wanted_ns),
				before / MAX_SHRINKAGE));
	end_review(counter);
	if (counter->period == before)
		return;
	counter->pending = 0;
	counter->in_first_period = true;
	arm(counter, 1 + random_below(&counters->random, counter->period));
}

// Whether the counter is due a sample. Signals that arrive together are merged
// into one, so this goes by the count first, and only then by who sent the
// signal.
static bool has_overflowed(struct counter *counter, const siginfo_t *info)
{
	uint64_t count = counter->last.count;
	if (count >= counter->next_overflow) {
		counter->next_overflow =
			count + counter->armed -
			(count - counter->next_overflow) % counter->armed;
		return true;
	}
	if (!event_sent(&counter->event, info))
		return false;
	// The event signalled before the count that we expected. If it is
	// nearly there, the kernel merely started the period a little before we
	// read the count. If not, this is a software event, which signals at
	// once when its period is changed, and that is no sample.
	bool is_due = counter->next_overflow - count <= counter->armed / 2;
	counter->next_overflow = count + counter->armed;
	return is_due;
}

static uint64_t take_weight(struct counters *counters, struct counter *counter)
{
	uint64_t period = counter->period, weight = counter->pending;
	counter->pending = 0;
	counter->just_sampled = true;
	if (counter->in_first_period) {
		// The first period was a random part of a whole one. Its sample
		// must weigh a whole period for the expected total to be right.
		counter->in_first_period = false;
		if (counter->armed != period)
			weight = period;
		arm(counter, period);
	}
	weight = MIN(weight, period * MAX_PERIODS_A_SAMPLE);
	if (weight && counter->entry->min_time_ns)
		review_after_sample(counters, counter);
	// A sample stands for half of the period before it and half of the one
	// after. If the period has just changed, correct the weight for the
	// second half.
	if (counter->period > period)
		return weight + (counter->period - period) / 2;
	return weight - MIN(weight, (period - counter->period) / 2);
}

static void add_weight(struct sample *sample, uint32_t source, uint64_t value)
{
	for (size_t i = 0; i < sample->weight_count; i++) {
		if (sample->weights[i].source == source) {
			sample->weights[i].value += value;
			return;
		}
	}
	if (value)
		sample->weights[sample->weight_count++] =
			(struct sample_weight){ source, value };
}

void counters_weigh(struct counters *counters, const siginfo_t *info,
		    struct sample *sample)
{
	for (size_t i = 0; i < counters->count; i++) {
		struct counter *counter = &counters->items[i];
		if (counter->event.fd < 0)
			continue;
		if (has_overflowed(counter, info))
			add_weight(sample,
				   WEIGHT_FIRST_COUNTER + counter->entry->tag,
				   take_weight(counters, counter));
		else if (counter->entry->min_time_ns)
			review_in_silence(counters, counter);
	}
}

bool counters_total(const struct counters *counters, uint32_t tag,
		    bool recording, struct counter_record *ret)
{
	bool found = false;
	*ret = (struct counter_record){ .tag = tag };
	for (size_t i = 0; i < counters->count; i++) {
		const struct counter *counter = &counters->items[i];
		if (counter->entry->tag != tag)
			continue;
		struct event_reading total = counter->total;
		struct event_reading last = counter->last, now;
		if (recording && event_read(&counter->event, &now))
			add_growth(&total, &last, &now);
		// On a hybrid CPU, a tag has one event for each kind of core.
		// Only one runs at a time, so their counts and running times
		// add up.
		ret->count += total.count;
		ret->running_ns += total.running_ns;
		ret->enabled_ns = MAX(ret->enabled_ns, total.enabled_ns);
		found = true;
	}
	ret->running_ns = MIN(ret->running_ns, ret->enabled_ns);
	return found;
}
