// Gives each channel a slot in the arrays of amounts, and creates the metrics
// that read those slots.
#include <strings.h>

#include "analyzer/profile/internal.h"
#include "common/safe/descriptor/descriptor.h"

// A ratio that rests on fewer samples than this is mostly noise, and is not
// shown.
enum {
	MIN_RATIO_SAMPLES = 10
};

struct ratio {
	size_t dividend, divisor; // Slots.
};

// Returns the slot for a channel, which may be new. Channels of different runs
// share a slot if they have the same name.
static uint32_t find_slot(struct profile_data *data,
			  const struct channel *channel)
{
	if (strcmp(channel->name, "totalcpu") == 0)
		return SLOT_TOTAL_CPU;
	for (size_t slot = FIXED_SLOT_COUNT; slot < data->slots.count; slot++)
		if (strcasecmp(data->slots.items[slot]->name, channel->name) ==
		    0)
			return slot;
	vector_push(&data->slots, channel);
	return data->slots.count - 1;
}

// Wall time is not recorded as a weight. It is the sum of CPU time, runnable
// time and blocked time.
static const struct channel wall = { .source = UINT32_MAX,
				     .name = "wall",
				     .title = "Wall Time",
				     .unit = UNIT_NS };

void metrics_assign_slots(struct profile *profile, uint32_t run)
{
	struct profile_data *data = profile->data;
	const struct experiment *experiment =
		profile->runs.items[run].experiment;
	struct channel_use *uses =
		xcalloc(experiment->channels.count, sizeof(*uses));
	uint32_t wall_slot =
		experiment_channel(experiment, WEIGHT_BLOCKED_NS) != INDEX_NONE
			? find_slot(data, &wall)
			: 0;
	for (size_t i = 0; i < experiment->channels.count; i++) {
		const struct channel *channel = &experiment->channels.items[i];
		uint32_t source = channel->source;
		uses[i] = (struct channel_use){
			.slot = find_slot(data, channel),
			.is_clock = source == WEIGHT_USER_NS ||
				    source == WEIGHT_SYSTEM_NS,
			.is_wait = source == WEIGHT_RUNNABLE_NS ||
				   source == WEIGHT_BLOCKED_NS,
			.is_counter =
				source >= WEIGHT_FIRST_COUNTER &&
				source < WEIGHT_FIRST_COUNTER + MAX_COUNTERS,
			.is_traced = channel->traced,
			.is_duration = channel->traced &&
				       channel->unit == UNIT_NS &&
				       source != TRACED_CAUSED_WAIT_NS,
			.is_exact = channel->traced && !channel->estimated,
		};
		if (uses[i].is_clock || uses[i].is_wait)
			uses[i].wall_slot = wall_slot;
		uses[i].measured = !uses[i].is_counter;
		for (size_t earlier = 0; earlier < i; earlier++)
			if (uses[earlier].slot == uses[i].slot)
				uses[i].slot = INDEX_NONE;
	}
	data->runs.items[run].channels = uses;
	profile->slot_count = data->slots.count;
}

// Whether any channel that the run measured adds to the slot.
static bool run_has_slot(const struct profile *profile, uint32_t run,
			 size_t slot)
{
	const struct channel_use *uses =
		profile->data->runs.items[run].channels;
	size_t count = profile->runs.items[run].experiment->channels.count;
	for (size_t i = 0; i < count; i++)
		if (uses[i].measured &&
		    (uses[i].slot == slot ||
		     (slot && uses[i].wall_slot == slot) ||
		     (uses[i].is_clock && slot == SLOT_TOTAL_CPU)))
			return true;
	return slot == SLOT_SAMPLES;
}

static double evaluate_ratio(const struct metric *metric,
			     const struct amount *amounts)
{
	const struct ratio *ratio = metric->context;
	struct amount dividend = amounts[ratio->dividend];
	struct amount divisor = amounts[ratio->divisor];
	// An amount without variance has no samples behind it. It is the
	// <unsampled> remainder of a counter, and a ratio of two remainders
	// means nothing.
	if (amount_samples(dividend) < MIN_RATIO_SAMPLES ||
	    amount_samples(divisor) < MIN_RATIO_SAMPLES ||
	    divisor.variance == 0)
		return NAN;
	return (double)dividend.value / (double)divisor.value;
}

bool profile_run_measured(const struct profile *profile, uint32_t run,
			  const struct metric *metric)
{
	// A formula needs no check here: where a run lacks its inputs, they
	// have no samples and it gives NAN.
	return metric->formula || run_has_slot(profile, run, metric->slot);
}

static void add_metric(struct profile *profile, const struct metric *metric)
{
	struct metric *copy = xmemdup(metric, sizeof(*copy), sizeof(*copy));
	copy->name = xstrdup(metric->name);
	copy->title = metric->title ? xstrdup(metric->title)
				    : xasprintf("%s Events", metric->name);
	vector_push(&profile->metrics, copy);
}

void metric_destroy(struct metric *metric)
{
	if (metric->destroy_context)
		metric->destroy_context(metric->context);
	free((char *)metric->name);
	free((char *)metric->title);
	free(metric);
}

// Adds the metric if any run measured it, with a note for each run that did
// not.
static void add_if_measured(struct profile *profile,
			    const struct metric *metric)
{
	bool measured = false;
	for (uint32_t run = 0; run < profile->runs.count; run++)
		measured |= run_has_slot(profile, run, metric->slot);
	if (!measured)
		return;

	add_metric(profile, metric);
	for (uint32_t run = 0; run < profile->runs.count; run++)
		if (!run_has_slot(profile, run, metric->slot))
			notes_add(&profile->notes,
				  "%s has no '%s', so that metric covers only "
				  "the other experiments.",
				  profile->runs.items[run].experiment->path,
				  metric->name);
}

static const struct metric *find_either(const struct profile *profile,
					const char *name, const char *alias)
{
	const struct metric *metric = profile_find_metric(profile, name);
	return metric ? metric : profile_find_metric(profile, alias);
}

static void add_ratio(struct profile *profile, struct metric metric,
		      struct ratio ratio)
{
	metric.unit = UNIT_RATIO;
	metric.formula = evaluate_ratio;
	metric.context = xmemdup(&ratio, sizeof(ratio), sizeof(ratio));
	metric.destroy_context = free;
	add_metric(profile, &metric);
}

// Adds instructions per cycle and its inverse, unless some run counted only one
// of the two events, which would skew the ratio.
static void add_ipc(struct profile *profile)
{
	const struct metric *cycles =
		find_either(profile, "cycles", "cpu-cycles");
	const struct metric *insts =
		find_either(profile, "insts", "instructions");
	if (!cycles || !insts)
		return;
	for (uint32_t run = 0; run < profile->runs.count; run++)
		if (run_has_slot(profile, run, cycles->slot) !=
		    run_has_slot(profile, run, insts->slot))
			return;

	add_ratio(profile,
		  (struct metric){ .name = "ipc",
				   .title = "IPC",
				   .shows_exclusive = true },
		  (struct ratio){ insts->slot, cycles->slot });
	add_ratio(profile, (struct metric){ .name = "cpi", .title = "CPI" },
		  (struct ratio){ cycles->slot, insts->slot });
}

static void add_channel_metric(struct profile *profile, size_t slot)
{
	const struct channel *channel = profile->data->slots.items[slot];
	// User, system, runnable and blocked time are parts of a total that has
	// its own column, so they have no exclusive one by default.
	bool is_part = channel->source <= WEIGHT_BLOCKED_NS;
	add_if_measured(profile,
			&(struct metric){
				.name = channel->name,
				.title = channel->title,
				.unit = channel->unit,
				.shows_exclusive = !is_part &&
						   !channel->inclusive_only &&
						   !channel->hidden,
				.shows_inclusive = (channel->inclusive_only &&
						    !channel->hidden) ||
						   !profile->metrics.count,
				.is_traced = channel->traced,
				.slot = slot,
			});
}

void metrics_create(struct profile *profile)
{
	profile->slot_count = profile->data->slots.count;
	// The first metric is the default for sorting. A user who asked for
	// wall time wants to sort by it.
	for (size_t slot = FIXED_SLOT_COUNT; slot < profile->slot_count; slot++)
		if (profile->data->slots.items[slot] == &wall)
			add_channel_metric(profile, slot);
	add_if_measured(profile, &(struct metric){ .name = "totalcpu",
						   .title = "Total CPU Time",
						   .unit = UNIT_NS,
						   .shows_exclusive = true,
						   .shows_inclusive = true,
						   .slot = SLOT_TOTAL_CPU });
	for (size_t slot = FIXED_SLOT_COUNT; slot < profile->slot_count; slot++)
		if (profile->data->slots.items[slot] != &wall)
			add_channel_metric(profile, slot);
	add_ipc(profile);

	bool alone = !profile->metrics.count;
	add_metric(profile, &(struct metric){ .name = "samples",
					      .title = "Samples",
					      .unit = UNIT_EVENTS,
					      .shows_exclusive = alone,
					      .shows_inclusive = alone,
					      .slot = SLOT_SAMPLES });
}

const struct metric *profile_find_metric(const struct profile *profile,
					 const char *name)
{
	vector_for_each(metric, &profile->metrics)
		if (strcasecmp((*metric)->name, name) == 0)
			return *metric;
	return NULL;
}

struct error *profile_add_formula(struct profile *profile,
				  const struct metric *metric)
{
	struct metric *old =
		(struct metric *)profile_find_metric(profile, metric->name);
	if (old && !old->formula) {
		if (metric->destroy_context)
			metric->destroy_context(metric->context);
		return error_usage("'%s' is a measured metric; give the "
				   "formula another name",
				   old->name);
	}

	add_metric(profile, metric);
	if (old) {
		// The user's settings may point to the old metric, so the new
		// one takes over its memory.
		struct metric *added =
			profile->metrics.items[--profile->metrics.count];
		struct metric replaced = *old;
		*old = *added;
		*added = replaced;
		metric_destroy(added);
	}
	return NULL;
}
