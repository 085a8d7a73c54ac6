#include "analyzer/profile/events.h"

#include "analyzer/profile/internal.h"
#include "analyzer/profile/selection_state.h"
#include "common/base/activity.h"

struct replay {
	struct profile *profile;
	void (*visit)(void *context, const struct event *event);
	void *context;
	struct amount *amounts;
	// For each scale, what rounding has left over so far. Carrying it on
	// makes the scaled weights add up to the kernel's figure exactly.
	uint64_t *remainders;
};

static uint64_t apply_scale(struct replay *replay, uint32_t index,
			    uint64_t value)
{
	if (!index)
		return value;
	struct scale scale = replay->profile->data->scales.items[index];
	unsigned __int128 product = (unsigned __int128)value * scale.numerator +
				    replay->remainders[index];
	uint64_t result = product / scale.denominator;
	replay->remainders[index] =
		(uint64_t)product - result * scale.denominator;
	return result;
}

static void book(struct amount *amounts, const struct channel_use *use,
		 struct amount amount)
{
	amounts_add(&amounts[use->slot], &amount, 1);
	if (use->is_clock && use->slot != SLOT_TOTAL_CPU)
		amounts_add(&amounts[SLOT_TOTAL_CPU], &amount, 1);
	if (use->wall_slot)
		amounts_add(&amounts[use->wall_slot], &amount, 1);
}

// Passes on the event with the amounts booked so far, and clears them.
static void offer(struct replay *replay, struct event event)
{
	event.amounts = replay->amounts;
	// An interruption may have spoilt the selection's answer.
	if (selection_accepts(replay->profile, &event) && !activity_must_stop())
		replay->visit(replay->context, &event);
	memset(replay->amounts, 0,
	       replay->profile->slot_count * sizeof(*replay->amounts));
}

static void replay_sample(struct replay *replay,
			  const struct logged_sample *sample)
{
	const struct profile *profile = replay->profile;
	uint32_t process = profile->threads.items[sample->thread].process;
	uint32_t run = profile->processes.items[process].run;
	const struct channel_use *uses =
		profile->data->runs.items[run].channels;
	const struct account *accounts =
		profile->data->processes.items[process].accounts;

	for (size_t i = 0; i < sample->weight_count; i++) {
		struct sample_weight weight = sample->weights[i];
		const struct channel_use *use = &uses[weight.source];
		const struct account *account = &accounts[weight.source];
		uint64_t value = apply_scale(replay,
					     is_covered(profile, use, sample)
						     ? account->covered_scale
						     : account->uncovered_scale,
					     weight.value);
		double spread = use->is_exact ? 0 : (double)value;
		book(replay->amounts, use,
		     (struct amount){ value, spread * spread });
		if (!use->is_traced)
			replay->amounts[SLOT_SAMPLES] = (struct amount){ 1, 1 };
	}
	offer(replay, (struct event){
			      .run = run,
			      .process = process,
			      .thread = sample->thread,
			      .cpu = sample->cpu,
			      .time_ns = time_in_run(&profile->runs.items[run],
						     sample->time_ns),
			      .stack = sample->stack,
			      .detail = sample->detail,
		      });
}

static void replay_shortfall(struct replay *replay,
			     const struct shortfall *shortfall)
{
	const struct channel_use *use =
		&replay->profile->data->runs.items[shortfall->run]
			 .channels[shortfall->channel];
	// It is as uncertain as the samples that would have covered it.
	double weight =
		use->samples ? (double)use->weight / (double)use->samples : 0;
	book(replay->amounts, use,
	     (struct amount){ shortfall->value,
			      (double)shortfall->value * weight });
	offer(replay, (struct event){ .run = shortfall->run,
				      .process = shortfall->process,
				      .thread = INDEX_NONE,
				      .cpu = INDEX_NONE,
				      .time_ns = TIME_NONE,
				      .stack = STACK_UNSAMPLED });
}

void profile_each_event(struct profile *profile,
			void (*visit)(void *context, const struct event *event),
			void *context)
{
	const struct profile_data *data = profile->data;
	AUTO_FREE struct amount *amounts =
		xcalloc(profile->slot_count, sizeof(*amounts));
	AUTO_FREE uint64_t *remainders =
		xcalloc(data->scales.count, sizeof(*remainders));
	struct replay replay = { profile, visit, context, amounts, remainders };

	struct event_log_cursor cursor;
	event_log_start(&data->log, &cursor);
	while (event_log_next(&cursor) && !activity_was_cut())
		replay_sample(&replay, &cursor.sample);
	vector_for_each(shortfall, &data->shortfalls)
		replay_shortfall(&replay, shortfall);
}
