// Makes the samples add up to what the kernel counted.
//
// Samples that exceed the kernel's figure are scaled down. What they fall short
// by is <unsampled>: they are never scaled up, since the missing part need not
// resemble the rest. Only a counter that shared the PMU is scaled up, by the
// time that it was off.
#include <inttypes.h>

#include "analyzer/profile/internal.h"
#include "common/safe/recording/manifest.h"

enum {
	// A thread's first sample weighs a whole period, so a process that is
	// worth fewer samples than this is right only on average. Those are
	// reconciled together.
	MIN_SAMPLES_ALONE = 50,
	// Scaling by less is the ordinary error of sampling, and gets no note.
	NOTED_SCALING_PERCENT = 3,
};

// What the kernel has one figure for: both clocks, or one counter.
struct measure {
	struct profile *profile;
	uint32_t run;
	uint32_t channels[2];
	size_t channel_count;
	uint64_t removed; // By scaling down.
};

// A claim on a share of what is unsampled.
struct claim {
	uint32_t process, channel;
	uint64_t size;
};

DEFINE_VECTOR(claims, struct claim);
DEFINE_VECTOR(members, uint32_t);

static uint64_t scaled(uint64_t value, struct scale scale)
{
	return (unsigned __int128)value * scale.numerator / scale.denominator;
}

static struct account *account_of(const struct measure *measure,
				  uint32_t process, size_t part)
{
	return &measure->profile->data->processes.items[process]
			.accounts[measure->channels[part]];
}

static struct channel_use *use_of(const struct measure *measure, size_t part)
{
	return &measure->profile->data->runs.items[measure->run]
			.channels[measure->channels[part]];
}

static const struct channel *channel_of(const struct measure *measure,
					size_t part)
{
	return &measure->profile->runs.items[measure->run]
			.experiment->channels.items[measure->channels[part]];
}

static uint64_t mean_weight(const struct measure *measure)
{
	uint64_t weight = 0, samples = 0;
	for (size_t part = 0; part < measure->channel_count; part++) {
		weight += use_of(measure, part)->weight;
		samples += use_of(measure, part)->samples;
	}
	return samples ? weight / samples : 0;
}

static uint32_t add_scale(struct profile_data *data, struct scale scale)
{
	if (!scale.denominator || scale.numerator == scale.denominator)
		return 0;
	vector_push(&data->scales, scale);
	return data->scales.count - 1;
}

// Divides `value` in proportion to the claims, to the last unit.
static void share_out(const struct measure *measure, uint64_t value,
		      struct claims *claims)
{
	uint64_t total = 0, claimed = 0, given = 0;
	vector_for_each(claim, claims)
		total += claim->size;
	vector_for_each(claim, claims) {
		claimed += claim->size;
		uint64_t due =
			total ? scaled(value, (struct scale){ claimed, total })
			      : 0;
		if (due > given)
			vector_push(&measure->profile->data->shortfalls,
				    (struct shortfall){
					    measure->run, claim->process,
					    claim->channel, due - given });
		given = due;
	}
	vector_deinit(claims);
}

// Reconciles some processes as one. `shared` has a figure that the kernel gave
// for them all together.
static void settle(struct measure *measure, const struct members *members,
		   struct account shared)
{
	struct account sum = shared;
	vector_for_each(process, members) {
		for (size_t part = 0; part < measure->channel_count; part++) {
			const struct account *account =
				account_of(measure, *process, part);
			sum.covered += account->covered;
			sum.kernel_raw += account->kernel_raw;
			sum.kernel += account->kernel;
		}
	}
	measure->removed += excess(sum.covered, sum.kernel_raw);

	struct profile_data *data = measure->profile->data;
	uint32_t covered_scale = add_scale(
		data,
		(struct scale){ sum.kernel, MAX(sum.kernel_raw, sum.covered) });
	uint32_t uncovered_scale =
		add_scale(data, (struct scale){ sum.kernel, sum.kernel_raw });
	struct scale scale = data->scales.items[covered_scale];

	struct claims claims = { 0 };
	vector_for_each(process, members) {
		for (size_t part = 0; part < measure->channel_count; part++) {
			struct account *account =
				account_of(measure, *process, part);
			account->covered_scale = covered_scale;
			account->uncovered_scale = uncovered_scale;
			vector_push(&claims,
				    (struct claim){
					    *process, measure->channels[part],
					    excess(account->kernel,
						   scaled(account->covered,
							  scale)) });
		}
	}
	vector_push(&claims,
		    (struct claim){ members->count == 1 ? members->items[0]
							: INDEX_NONE,
				    measure->channels[0], shared.kernel });
	share_out(measure, excess(sum.kernel, scaled(sum.covered, scale)),
		  &claims);
}

static void settle_processes(struct measure *measure, struct account shared)
{
	const struct run_data *run =
		&measure->profile->data->runs.items[measure->run];
	uint64_t weight = mean_weight(measure);
	struct members pool = { 0 };
	for (uint32_t i = 0; i < run->process_count; i++) {
		uint32_t process = run->first_process + i;
		uint64_t kernel_raw = 0;
		for (size_t part = 0; part < measure->channel_count; part++)
			kernel_raw +=
				account_of(measure, process, part)->kernel_raw;
		if (shared.kernel || kernel_raw / MIN_SAMPLES_ALONE < weight)
			vector_push(&pool, process);
		else
			settle(measure,
			       &(struct members){ .items = &process,
						  .count = 1 },
			       (struct account){ 0 });
	}
	settle(measure, &pool, shared);
	vector_deinit(&pool);
}

static void note_scaling(const struct measure *measure, const char *name)
{
	uint64_t weight = 0;
	for (size_t part = 0; part < measure->channel_count; part++)
		weight += use_of(measure, part)->weight;
	if (measure->removed / 10 <= mean_weight(measure))
		return;
	double percent = 100.0 * (double)measure->removed / (double)weight;
	if (percent >= NOTED_SCALING_PERCENT)
		run_note(measure->profile, measure->run,
			 "The samples of %s exceeded the kernel's figure, and "
			 "were scaled down by %.0f%%.",
			 name, percent);
}

// From wait4(), if all of that was meant to be sampled.
static bool waited_time(const struct profile *profile, uint32_t run,
			uint64_t ret[2])
{
	const struct experiment *experiment =
		profile->runs.items[run].experiment;
	return experiment->follows_all &&
	       !profile->data->runs.items[run].was_paused &&
	       experiment_number(experiment, MANIFEST_USER_NS, &ret[0]) &&
	       experiment_number(experiment, MANIFEST_SYSTEM_NS, &ret[1]);
}

// wait4() misses daemons, and the processes' own records miss their last
// moments and those that were not profiled; the larger sum is the nearer.
static void find_run_time(struct profile *profile, uint32_t index)
{
	struct run *run = &profile->runs.items[index];
	const struct run_data *data = &profile->data->runs.items[index];
	for (uint32_t i = 0; i < data->process_count; i++) {
		const struct process *process =
			&profile->processes.items[data->first_process + i];
		run->has_cpu_time |= process->has_cpu_time;
		run->user_ns += process->user_ns;
		run->system_ns += process->system_ns;
	}
	uint64_t waited[2];
	if (waited_time(profile, index, waited) &&
	    waited[0] + waited[1] >= run->user_ns + run->system_ns) {
		run->has_cpu_time = true;
		run->user_ns = waited[0];
		run->system_ns = waited[1];
	}
}

static bool is_user(const struct measure *measure, size_t part)
{
	return channel_of(measure, part)->source == WEIGHT_USER_NS;
}

// Adds what the run's figure has beyond those of its processes.
static void settle_rest_of_run(const struct measure *measure)
{
	const struct run *run = &measure->profile->runs.items[measure->run];
	const struct run_data *data =
		&measure->profile->data->runs.items[measure->run];
	struct claims claims = { 0 };
	uint64_t settled = 0;
	for (size_t part = 0; part < measure->channel_count; part++) {
		uint64_t sum = 0;
		for (uint32_t i = 0; i < data->process_count; i++) {
			const struct account *account = account_of(
				measure, data->first_process + i, part);
			sum += account->kernel + account->uncovered;
		}
		settled += sum;
		vector_push(&claims,
			    (struct claim){ data->process_count == 1
						    ? data->first_process
						    : INDEX_NONE,
					    measure->channels[part],
					    excess(is_user(measure, part)
							   ? run->user_ns
							   : run->system_ns,
						   sum) });
	}
	share_out(measure, excess(run->user_ns + run->system_ns, settled),
		  &claims);
}

static void book_process_time(const struct measure *measure, uint32_t index)
{
	struct profile *profile = measure->profile;
	const struct run *run = &profile->runs.items[measure->run];
	struct process *process = &profile->processes.items[index];
	uint64_t waited[2];
	bool is_exact = profile->data->processes.items[index].has_exact_time;
	// The figure of a run is an upper bound for its only process.
	bool adopts =
		!is_exact &&
		profile->data->runs.items[measure->run].process_count == 1 &&
		waited_time(profile, measure->run, waited);
	if (adopts) {
		process->has_cpu_time = true;
		process->user_ns = run->user_ns;
		process->system_ns = run->system_ns;
	}
	// An estimate must not scale samples down.
	uint64_t covered = 0;
	for (size_t part = 0; part < measure->channel_count; part++)
		covered += account_of(measure, index, part)->covered;
	bool stands = !adopts && !is_exact &&
		      covered > process->user_ns + process->system_ns;
	if (adopts || stands)
		profile->data->processes.items[index].counted_until_ns =
			adopts ? UINT64_MAX : 0;

	for (size_t part = 0; part < measure->channel_count; part++) {
		struct account *account = account_of(measure, index, part);
		uint64_t sampled = account->covered + account->uncovered;
		if (adopts || stands) {
			account->covered = adopts ? sampled : 0;
			account->uncovered = sampled - account->covered;
		}
		if (!stands)
			account->kernel = account->kernel_raw =
				is_user(measure, part) ? process->user_ns
						       : process->system_ns;
	}
}

// The kernel's split into user and system time is itself sampled, at the tick,
// so only their sum is reconciled.
static void reconcile_clock(struct measure *measure)
{
	const struct run_data *data =
		&measure->profile->data->runs.items[measure->run];
	for (uint32_t i = 0; i < data->process_count; i++)
		book_process_time(measure, data->first_process + i);
	settle_processes(measure, (struct account){ 0 });
	settle_rest_of_run(measure);
	note_scaling(measure, "CPU time");
}

struct counter_time {
	double enabled_ns, running_ns;
	bool opened;
};

static void book_count(const struct counter_record *record,
		       struct account *account, struct counter_time *time)
{
	time->opened = true;
	time->enabled_ns += (double)record->enabled_ns;
	time->running_ns += (double)record->running_ns;
	if (!record->running_ns)
		return;
	account->kernel_raw += record->count;
	account->kernel += scaled(
		record->count,
		(struct scale){ MAX(record->enabled_ns, record->running_ns),
				record->running_ns });
}

// Books each thread's last record, and that of any earlier thread with its tid.
static void book_counts(const struct image *image, uint64_t tag,
			struct account *own, struct account *shared,
			struct counter_time *time)
{
	AUTO(index_map_deinit) struct index_map later_by_tid = { 0 };
	const struct counter_record *records = image->counters.items;
	for (uint32_t i = image->counters.count; i-- > 0;) {
		const struct counter_record *record = &records[i];
		if (record->tag != tag)
			continue;
		uint32_t later =
			index_map_intern(&later_by_tid, record->tid, i);
		if (later == i || (record->tid && records[later].enabled_ns <
							  record->enabled_ns))
			book_count(record, record->tid ? own : shared, time);
		index_map_set(&later_by_tid, record->tid, i);
	}
}

static const char *why_unmeasured(const struct experiment *experiment,
				  const struct counter_time *time)
{
	if (time->opened)
		return "was never scheduled";
	return experiment->images.count && !experiment->damaged_bytes
		       ? "could not be opened"
		       : "left no record that can be read";
}

static void reconcile_counter(struct measure *measure)
{
	struct profile *profile = measure->profile;
	const struct run_data *data = &profile->data->runs.items[measure->run];
	const struct channel *channel = channel_of(measure, 0);
	struct account shared = { 0 };
	struct counter_time time = { 0 };
	for (uint32_t i = 0; i < data->process_count; i++) {
		uint32_t process = data->first_process + i;
		vector_for_each(image,
				&profile->processes.items[process].images)
			book_counts(*image,
				    channel->source - WEIGHT_FIRST_COUNTER,
				    account_of(measure, process, 0), &shared,
				    &time);
	}

	struct channel_use *use = use_of(measure, 0);
	use->measured |= time.running_ns > 0;
	if (!use->measured) {
		run_note(profile, measure->run,
			 "The counter %s %s, so it has no column.",
			 channel->name,
			 why_unmeasured(
				 profile->runs.items[measure->run].experiment,
				 &time));
		return;
	}
	settle_processes(measure, shared);
	note_scaling(measure, channel->name);
	if (time.running_ns < 0.995 * time.enabled_ns)
		run_note(profile, measure->run,
			 "The counter %s ran for %.0f%% of the time; its "
			 "values are scaled up to the whole.",
			 channel->name,
			 100 * time.running_ns / time.enabled_ns);
}

void reconcile_run(struct profile *profile, uint32_t run)
{
	find_run_time(profile, run);

	struct measure clock = { .profile = profile, .run = run };
	const struct channel_use *uses =
		profile->data->runs.items[run].channels;
	size_t count = profile->runs.items[run].experiment->channels.count;
	for (uint32_t i = 0; i < count; i++) {
		if (uses[i].slot == INDEX_NONE)
			continue;
		if (uses[i].is_clock && clock.channel_count < 2)
			clock.channels[clock.channel_count++] = i;
		if (uses[i].is_counter)
			reconcile_counter(
				&(struct measure){ .profile = profile,
						   .run = run,
						   .channels = { i },
						   .channel_count = 1 });
	}
	if (clock.channel_count)
		reconcile_clock(&clock);
}
