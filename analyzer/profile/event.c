// Replays the log of samples, and applies the scales from reconcile.c to their
// weights on the way.
#include "analyzer/profile/event.h"

#include "analyzer/profile/internal.h"
#include "common/base/activity.h"

// One weight of a sample, multiplied by its scale.
struct scaled_weight {
	const struct channel_use *use;
	// The product is whole + fraction / denominator.
	uint64_t whole, fraction, denominator;
	uint32_t scale;
};

struct replay {
	const struct profile *profile;
	event_visitor *visit;
	void *context;
	struct event event;
	struct amount *amounts;
	// For each scale, what rounding has left over so far. Carrying it on
	// makes the scaled weights add up to the kernel's figure exactly.
	uint64_t *remainders;

	// The scaled weights of the latest sample. Most samples have the same
	// thread and weights as the one before, and reuse these. That is valid
	// between the two times below, because the scale changes at the
	// kernel's last reading.
	struct scaled_weight weights[MAX_SAMPLE_WEIGHTS];
	size_t weight_count;
	uint64_t earliest_ns, latest_ns;
	const struct run *run;
	size_t sample_count; // Of those replayed so far.
};

// Adds to the channel's own slot, and to the totals that the channel is part
// of.
static inline void add_amount(struct amount *amounts,
			      const struct channel_use *use,
			      struct amount amount)
{
	amounts_add(&amounts[use->slot], &amount, 1);
	if (use->is_clock && use->slot != SLOT_TOTAL_CPU)
		amounts_add(&amounts[SLOT_TOTAL_CPU], &amount, 1);
	if (use->wall_slot)
		amounts_add(&amounts[use->wall_slot], &amount, 1);
}

// Passes the event to the visitor, and clears its amounts for the next one.
static inline void visit_event(struct replay *replay)
{
	if (!activity_must_stop())
		replay->visit(replay->context, &replay->event);
	memset(replay->amounts, 0,
	       replay->profile->slot_count * sizeof(*replay->amounts));
}

// Also narrows the replay's range of times to those that have the same scale.
static struct scaled_weight scale_weight(struct replay *replay,
					 const struct logged_sample *sample,
					 struct sample_weight weight)
{
	const struct profile_data *data = replay->profile->data;
	const struct channel_use *use =
		&data->runs.items[replay->event.run].channels[weight.source];
	const struct account *account =
		&data->processes.items[replay->event.process]
			 .accounts[weight.source];
	uint64_t reading_ns =
		last_reading_ns(replay->profile, use, sample->thread);
	bool is_before = sample->time_ns <= reading_ns;
	if (is_before)
		replay->latest_ns = MIN(replay->latest_ns, reading_ns);
	else
		replay->earliest_ns = MAX(replay->earliest_ns, reading_ns + 1);

	uint32_t index =
		is_before ? account->scale_before : account->scale_after;
	struct scale scale = data->scales.items[index];
	unsigned __int128 product =
		(unsigned __int128)weight.value * scale.numerator;
	uint64_t whole = index ? product / scale.denominator : weight.value;
	return (struct scaled_weight){ use, whole,
				       (uint64_t)product -
					       whole * scale.denominator,
				       scale.denominator, index };
}

static void scale_weights(struct replay *replay,
			  const struct logged_sample *sample)
{
	const struct profile *profile = replay->profile;
	struct event *event = &replay->event;
	event->thread = sample->thread;
	event->process = profile->threads.items[sample->thread].process;
	event->run = profile->processes.items[event->process].run;
	replay->run = &profile->runs.items[event->run];
	replay->weight_count = sample->weight_count;
	replay->earliest_ns = 0;
	replay->latest_ns = UINT64_MAX;
	for (size_t i = 0; i < sample->weight_count; i++)
		replay->weights[i] =
			scale_weight(replay, sample, sample->weights[i]);
}

// Adds the weight's fraction to the remainder that its scale carries, and
// rounds up when that reaches a whole unit. The outcome is hard to predict, so
// a mask takes the place of a branch.
static inline uint64_t round_weight(struct replay *replay,
				    const struct scaled_weight *weight)
{
	uint64_t *carried = &replay->remainders[weight->scale];
	uint64_t room = weight->denominator - *carried;
	bool rounds_up = weight->fraction >= room;
	*carried +=
		weight->fraction - (weight->denominator & -(uint64_t)rounds_up);
	return weight->whole + rounds_up;
}

static void set_span(struct event *event, struct time_span span)
{
	if (span.end_ns <= span.start_ns)
		return;
	event->time_ns = span.end_ns - 1;
	event->length_ns = span.end_ns - span.start_ns;
}

static void replay_sample(struct replay *replay,
			  const struct event_log_cursor *cursor)
{
	const struct logged_sample *sample = &cursor->sample;
	if (!replay->run || !cursor->same_thread_and_weights ||
	    sample->time_ns < replay->earliest_ns ||
	    sample->time_ns > replay->latest_ns)
		scale_weights(replay, sample);

	struct event *event = &replay->event;
	event->time_ns = time_in_run(replay->run, sample->time_ns);
	event->length_ns = 0;
	for (size_t i = 0; i < replay->weight_count; i++) {
		const struct channel_use *use = replay->weights[i].use;
		uint64_t value = round_weight(replay, &replay->weights[i]);
		double deviation = use->is_exact ? 0 : (double)value;
		add_amount(replay->amounts, use,
			   (struct amount){ value, deviation * deviation });
		if (!use->is_traced)
			replay->amounts[SLOT_SAMPLES] = (struct amount){ 1, 1 };
		else if (use->is_duration)
			event->length_ns = MIN(value, event->time_ns);
	}
	const struct timeline *timeline = &replay->profile->data->timeline;
	if (replay->sample_count < timeline->sample_spans.count)
		set_span(event,
			 timeline->sample_spans.items[replay->sample_count++]);
	event->cpu = sample->cpu;
	event->stack = sample->stack;
	event->detail = sample->detail;
	visit_event(replay);
}

static void add_waiting(struct replay *replay, uint32_t source, uint64_t ns)
{
	uint32_t run = replay->event.run;
	uint32_t channel = experiment_channel(
		replay->profile->runs.items[run].experiment, source);
	if (channel == INDEX_NONE)
		return;
	const struct channel_use *use =
		&replay->profile->data->runs.items[run].channels[channel];
	if (use->slot != INDEX_NONE)
		add_amount(replay->amounts, use,
			   (struct amount){ ns, (double)ns * (double)ns });
}

static void replay_wait(struct replay *replay, const struct recorded_wait *wait)
{
	const struct profile *profile = replay->profile;
	uint32_t process = profile->threads.items[wait->thread].process;
	replay->event =
		(struct event){ .run = profile->processes.items[process].run,
				.process = process,
				.thread = wait->thread,
				.cpu = INDEX_NONE,
				.stack = wait->stack,
				.amounts = replay->amounts };
	set_span(&replay->event, wait->span);
	add_waiting(replay, WEIGHT_BLOCKED_NS, wait->blocked_ns);
	add_waiting(replay, WEIGHT_RUNNABLE_NS, wait->runnable_ns);
	replay->amounts[SLOT_SAMPLES] = (struct amount){ 1, 1 };
	visit_event(replay);
}

static void replay_unsampled(struct replay *replay,
			     const struct unsampled *unsampled)
{
	const struct channel_use *use =
		&replay->profile->data->runs.items[unsampled->run]
			 .channels[unsampled->channel];
	// This cost is the kernel's total less the samples, so it inherits
	// their error. It gets the variance that it would have as samples of
	// the mean weight.
	double weight =
		use->samples ? (double)use->weight / (double)use->samples : 0;
	add_amount(replay->amounts, use,
		   (struct amount){ unsampled->value,
				    (double)unsampled->value * weight });
	replay->event = (struct event){ .run = unsampled->run,
					.process = unsampled->process,
					.thread = INDEX_NONE,
					.cpu = INDEX_NONE,
					.time_ns = TIME_NONE,
					.stack = STACK_UNSAMPLED,
					.amounts = replay->amounts };
	visit_event(replay);
}

void profile_each_event(const struct profile *profile, event_visitor *visit,
			void *context)
{
	const struct profile_data *data = profile->data;
	AUTO_FREE struct amount *amounts =
		xcalloc(profile->slot_count, sizeof(*amounts));
	AUTO_FREE uint64_t *remainders =
		xcalloc(data->scales.count, sizeof(*remainders));
	struct replay replay = {
		.profile = profile,
		.visit = visit,
		.context = context,
		.event.amounts = amounts,
		.amounts = amounts,
		.remainders = remainders,
	};

	struct event_log_cursor cursor;
	event_log_start(&data->log, &cursor);
	while (event_log_next(&cursor) && !activity_was_cut())
		replay_sample(&replay, &cursor);
	vector_for_each(wait, &data->timeline.waits)
		replay_wait(&replay, wait);
	vector_for_each(unsampled, &data->unsampled)
		replay_unsampled(&replay, unsampled);
}

// A wait is spread evenly over its time. A CPU sample is spread over only that
// part of its time in which the thread ran.
struct event_share event_share_before(const struct profile *profile,
				      const struct event *event,
				      uint64_t time_ns)
{
	const struct timeline *timeline = &profile->data->timeline;
	uint64_t start_ns = event_start_ns(event);
	if (event->amounts[SLOT_TOTAL_CPU].value && timeline->curves.count) {
		uint64_t before_ns =
			timeline_running_ns(timeline, event->thread, start_ns);
		struct event_share share = {
			timeline_running_ns(timeline, event->thread, time_ns) -
				before_ns,
			timeline_running_ns(timeline, event->thread,
					    event->time_ns + 1) -
				before_ns,
		};
		if (share.whole)
			return share;
	}
	return (struct event_share){ time_ns - start_ns, event->length_ns };
}
