// Makes the samples add up to what the kernel counted.
//
// Samples say where the cost went, but their sum is only an estimate. The
// kernel has exact totals: CPU time in the usage records, and counts in the
// counter records. This file compares the two for each process. It changes no
// sample. It stores scales and unsampled costs, which event.c applies whenever
// the samples are read. The rules are these:
//
// 1. Samples that exceed the kernel's total are scaled down to it.
// 2. Samples that fall short of it are not scaled up, because the missing part
//    need not resemble the rest. The difference goes to <unsampled>.
// 3. Samples taken after the kernel's last reading, as in a process that was
//    killed, have nothing to be compared with. They keep their weights.
// 4. A counter that was multiplexed is scaled up by the time that it was
//    enabled over the time that it ran. This applies on top of rules 1 to 3.
// 5. Short processes are added together, and compared as one.
// 6. CPU time that wait4() reports beyond all processes is <unsampled> too.
//
// For a process whose last reading is not exact, set_kernel_time() makes two
// exceptions to rules 1 and 3.
//
// For example, a process has 300 samples of 4 ms before its last usage record,
// 200 in f() and 100 in g(). That makes 1200 ms.
//
//   The record says   scale       f()      g()      <unsampled>
//   1080 ms           1080/1200   720 ms   360 ms   0
//   1250 ms           1           800 ms   400 ms   50 ms
//
// In either case, 20 more samples after that record add 80 ms.
//
// Or a counter has 100 samples of 1000 events in f(). The kernel counted 100500
// events, and says that the counter ran for half of the time. The total is then
// 201000, of which f() gets 200000 and <unsampled> 1000.
#include <assert.h>
#include <inttypes.h>

#include "analyzer/profile/internal.h"
#include "common/safe/recording/manifest.h"

enum {
	// A thread's first sample comes after a random part of a period, but
	// weighs a whole one. So the samples of a short process are right only
	// on average, and scaling each such process down would bias the sum. A
	// process whose total is worth fewer samples than this is pooled with
	// the other short ones.
	MIN_SAMPLES_ALONE = 50,
	// Scaling down by less than this is ordinary sampling error, and gets
	// no note.
	NOTED_SCALING_PERCENT = 3,
};

// The work on one quantity for which the kernel has a total. That is either a
// counter, or CPU time, whose two channels (user and system) are its parts.
struct reconciler {
	struct profile *profile;
	uint32_t run;
	uint32_t channels[2];
	size_t channel_count;
	// How much weight scaling down has taken from the samples.
	uint64_t removed;
};

// A process and channel that get part of an unsampled cost, in proportion to
// `size`. The process is INDEX_NONE if the cost belongs to the run as a whole.
struct recipient {
	uint32_t process, channel;
	uint64_t size;
};

DEFINE_VECTOR(recipients, struct recipient);
DEFINE_VECTOR(process_list, uint32_t);

static uint64_t apply_scale(uint64_t value, struct scale scale)
{
	assert(scale.denominator);
	return (unsigned __int128)value * scale.numerator / scale.denominator;
}

static struct account *account_of(const struct reconciler *reconciler,
				  uint32_t process, size_t part)
{
	return &reconciler->profile->data->processes.items[process]
			.accounts[reconciler->channels[part]];
}

static struct channel_use *use_of(const struct reconciler *reconciler,
				  size_t part)
{
	return &reconciler->profile->data->runs.items[reconciler->run]
			.channels[reconciler->channels[part]];
}

static const struct channel *channel_of(const struct reconciler *reconciler,
					size_t part)
{
	return &reconciler->profile->runs.items[reconciler->run]
			.experiment->channels.items[reconciler->channels[part]];
}

static struct run *run_of(const struct reconciler *reconciler)
{
	return &reconciler->profile->runs.items[reconciler->run];
}

static uint64_t mean_weight(const struct reconciler *reconciler)
{
	uint64_t weight = 0, samples = 0;
	for (size_t part = 0; part < reconciler->channel_count; part++) {
		weight += use_of(reconciler, part)->weight;
		samples += use_of(reconciler, part)->samples;
	}
	return samples ? weight / samples : 0;
}

// Stores a scale and returns its index. A scale of 1, or one that is undefined,
// gets index 0.
static uint32_t add_scale(struct profile_data *data, struct scale scale)
{
	if (!scale.denominator || scale.numerator == scale.denominator)
		return 0;
	vector_push(&data->scales, scale);
	return data->scales.count - 1;
}

// Records `value` as unsampled, divided among the recipients, and frees the
// list. Rounding the running sum, and not each part, makes the parts add up to
// `value` exactly.
static void divide_unsampled(const struct reconciler *reconciler,
			     uint64_t value, struct recipients *recipients)
{
	uint64_t total = 0, cumulative = 0, given = 0;
	vector_for_each(recipient, recipients)
		total += recipient->size;
	vector_for_each(recipient, recipients) {
		cumulative += recipient->size;
		uint64_t due =
			total ? apply_scale(value,
					    (struct scale){ cumulative, total })
			      : 0;
		if (due > given)
			vector_push(&reconciler->profile->data->unsampled,
				    (struct unsampled){
					    reconciler->run, recipient->process,
					    recipient->channel, due - given });
		given = due;
	}
	vector_deinit(recipients);
}

// Compares the samples of a group of processes with the sum of their kernel
// totals, and gives them all the same scales. `run_wide` is a further total
// that the kernel gave for the group as a whole; it is usually zero.
static void reconcile_group(struct reconciler *reconciler,
			    const struct process_list *group,
			    struct account run_wide)
{
	struct account sum = run_wide;
	vector_for_each(process, group) {
		for (size_t part = 0; part < reconciler->channel_count;
		     part++) {
			const struct account *account =
				account_of(reconciler, *process, part);
			sum.sampled_before += account->sampled_before;
			sum.kernel_raw += account->kernel_raw;
			sum.kernel += account->kernel;
		}
	}
	reconciler->removed += excess(sum.sampled_before, sum.kernel_raw);

	struct profile_data *data = reconciler->profile->data;
	// This is the product of two factors: kernel_raw / sampled_before if
	// the samples exceed the raw total, and kernel / kernel_raw for
	// multiplexing. Later samples get only the second.
	uint32_t scale_before = add_scale(
		data, (struct scale){ sum.kernel, MAX(sum.kernel_raw,
						      sum.sampled_before) });
	uint32_t scale_after =
		add_scale(data, (struct scale){ sum.kernel, sum.kernel_raw });
	struct scale scale = data->scales.items[scale_before];

	// What remains of the total is divided in proportion to how far each
	// account's samples fall short.
	struct recipients recipients = { 0 };
	vector_for_each(process, group) {
		for (size_t part = 0; part < reconciler->channel_count;
		     part++) {
			struct account *account =
				account_of(reconciler, *process, part);
			account->scale_before = scale_before;
			account->scale_after = scale_after;
			vector_push(
				&recipients,
				(struct recipient){
					*process, reconciler->channels[part],
					excess(account->kernel,
					       apply_scale(
						       account->sampled_before,
						       scale)) });
		}
	}
	vector_push(&recipients,
		    (struct recipient){
			    group->count == 1 ? group->items[0] : INDEX_NONE,
			    reconciler->channels[0], run_wide.kernel });
	divide_unsampled(
		reconciler,
		excess(sum.kernel, apply_scale(sum.sampled_before, scale)),
		&recipients);
}

// Reconciles each long process by itself, and all the short ones as one group.
// If the kernel counted only for the whole run, all processes are in that
// group.
static void reconcile_processes(struct reconciler *reconciler,
				struct account run_wide)
{
	const struct run *run = run_of(reconciler);
	uint64_t weight = mean_weight(reconciler);
	struct process_list pool = { 0 };
	for (uint32_t i = 0; i < run->process_count; i++) {
		uint32_t process = run->first_process + i;
		uint64_t kernel_raw = 0;
		for (size_t part = 0; part < reconciler->channel_count; part++)
			kernel_raw += account_of(reconciler, process, part)
					      ->kernel_raw;
		if (run_wide.kernel || kernel_raw / MIN_SAMPLES_ALONE < weight)
			vector_push(&pool, process);
		else
			reconcile_group(reconciler,
					&(struct process_list){
						.items = &process, .count = 1 },
					(struct account){ 0 });
	}
	reconcile_group(reconciler, &pool, run_wide);
	vector_deinit(&pool);
}

// Tells the user if the samples were scaled down by much. An excess of up to
// ten samples can be chance, whatever its percentage.
static void note_scaling(const struct reconciler *reconciler, const char *name)
{
	uint64_t weight = 0;
	for (size_t part = 0; part < reconciler->channel_count; part++)
		weight += use_of(reconciler, part)->weight;
	if (reconciler->removed / 10 <= mean_weight(reconciler))
		return;
	double percent = 100.0 * (double)reconciler->removed / (double)weight;
	if (percent >= NOTED_SCALING_PERCENT)
		run_note(reconciler->profile, reconciler->run,
			 "The samples of %s exceeded the kernel's figure, and "
			 "were scaled down by %.0f%%.",
			 name, percent);
}

// Gets the user and system time that wait4() reported to collect. Returns false
// if there is none, or if it includes time that was not meant to be sampled:
// that of a pause, or of descendants that were not followed.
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

// Sets the CPU time of a run. There are two sources, and both can be too low.
// wait4() misses daemons, which nobody waits for. The usage records miss each
// process's last moments, and all processes that were not profiled. So the
// larger of the two is the better one.
static void find_run_time(struct profile *profile, uint32_t index)
{
	struct run *run = &profile->runs.items[index];
	for (uint32_t i = 0; i < run->process_count; i++) {
		const struct process *process =
			&profile->processes.items[run->first_process + i];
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

static bool is_user(const struct reconciler *reconciler, size_t part)
{
	return channel_of(reconciler, part)->source == WEIGHT_USER_NS;
}

// Records as unsampled the CPU time that the run has beyond the sum of its
// processes.
static void add_rest_of_run(const struct reconciler *reconciler)
{
	const struct run *run = run_of(reconciler);
	struct recipients recipients = { 0 };
	uint64_t explained = 0;
	for (size_t part = 0; part < reconciler->channel_count; part++) {
		uint64_t sum = 0;
		for (uint32_t i = 0; i < run->process_count; i++) {
			const struct account *account = account_of(
				reconciler, run->first_process + i, part);
			sum += account->kernel + account->sampled_after;
		}
		explained += sum;
		vector_push(&recipients,
			    (struct recipient){ run->process_count == 1
							? run->first_process
							: INDEX_NONE,
						reconciler->channels[part],
						excess(is_user(reconciler, part)
							       ? run->user_ns
							       : run->system_ns,
						       sum) });
	}
	divide_unsampled(reconciler,
			 excess(run->user_ns + run->system_ns, explained),
			 &recipients);
}

// Decides which kernel total a process's clock samples are held to, and puts it
// in the process's accounts. If the process's last usage record is exact, that
// is the total. Otherwise there are two special cases.
static void set_kernel_time(const struct reconciler *reconciler, uint32_t index)
{
	struct profile *profile = reconciler->profile;
	const struct run *run = run_of(reconciler);
	struct process *process = &profile->processes.items[index];
	struct process_data *data = &profile->data->processes.items[index];

	// If the process is the only one of its run, wait4() has a better
	// total, which includes every sample.
	uint64_t waited[2];
	bool uses_run_time = !data->has_exact_time && run->process_count == 1 &&
			     waited_time(profile, reconciler->run, waited);
	if (uses_run_time) {
		process->has_cpu_time = true;
		process->user_ns = run->user_ns;
		process->system_ns = run->system_ns;
		data->last_reading_ns = UINT64_MAX;
	}

	// An estimate is no reason to scale samples down. If it would, it is
	// dropped, as if the kernel had never been read.
	uint64_t sampled_before = 0;
	for (size_t part = 0; part < reconciler->channel_count; part++)
		sampled_before +=
			account_of(reconciler, index, part)->sampled_before;
	bool drops_estimate =
		!uses_run_time && !data->has_exact_time &&
		sampled_before > process->user_ns + process->system_ns;
	if (drops_estimate)
		data->last_reading_ns = 0;

	for (size_t part = 0; part < reconciler->channel_count; part++) {
		struct account *account = account_of(reconciler, index, part);
		uint64_t sampled =
			account->sampled_before + account->sampled_after;
		if (uses_run_time || drops_estimate) {
			account->sampled_before = uses_run_time ? sampled : 0;
			account->sampled_after =
				sampled - account->sampled_before;
		}
		if (!drops_estimate)
			account->kernel = account->kernel_raw =
				is_user(reconciler, part) ? process->user_ns
							  : process->system_ns;
	}
}

// The kernel knows a process's CPU time exactly, but splits it into user and
// system time by sampling at each tick. So only the sum of the two is
// reconciled.
static void reconcile_clock(struct reconciler *reconciler)
{
	const struct run *run = run_of(reconciler);
	for (uint32_t i = 0; i < run->process_count; i++)
		set_kernel_time(reconciler, run->first_process + i);
	reconcile_processes(reconciler, (struct account){ 0 });
	add_rest_of_run(reconciler);
	note_scaling(reconciler, "CPU time");
}

// Sums over all the records of one counter that are taken into account.
struct counter_time {
	double enabled_ns, running_ns;
	bool opened;
};

// Adds a counter record to an account, both as it was counted and scaled up for
// multiplexing.
static void add_count(const struct counter_record *record,
		      struct account *account, struct counter_time *time)
{
	time->opened = true;
	time->enabled_ns += (double)record->enabled_ns;
	time->running_ns += (double)record->running_ns;
	if (!record->running_ns)
		return;
	account->kernel_raw += record->count;
	account->kernel += apply_scale(
		record->count,
		(struct scale){ MAX(record->enabled_ns, record->running_ns),
				record->running_ns });
}

// Counter records are cumulative, so only the last one of each thread is added.
// The kernel may give a tid to a second thread. That shows as an enabled time
// that falls from one record to the next, and the earlier record is then a last
// one too. Records with a tid of 0 go to `run_wide`.
static void add_last_counts(const struct image *image, uint64_t tag,
			    struct account *own, struct account *run_wide,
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
			add_count(record, record->tid ? own : run_wide, time);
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

// Reconciles one counter of a run, or notes why it has no values at all.
static void reconcile_counter(struct reconciler *reconciler)
{
	struct profile *profile = reconciler->profile;
	const struct run *run = run_of(reconciler);
	const struct channel *channel = channel_of(reconciler, 0);
	struct account run_wide = { 0 };
	struct counter_time time = { 0 };
	for (uint32_t i = 0; i < run->process_count; i++) {
		uint32_t process = run->first_process + i;
		vector_for_each(image,
				&profile->processes.items[process].images)
			add_last_counts(*image,
					channel->source - WEIGHT_FIRST_COUNTER,
					account_of(reconciler, process, 0),
					&run_wide, &time);
	}

	struct channel_use *use = use_of(reconciler, 0);
	use->measured |= time.running_ns > 0;
	if (!use->measured) {
		run_note(
			profile, reconciler->run,
			"The counter %s %s, so it has no column.",
			channel->name,
			why_unmeasured(
				profile->runs.items[reconciler->run].experiment,
				&time));
		return;
	}
	reconcile_processes(reconciler, run_wide);
	note_scaling(reconciler, channel->name);
	if (time.running_ns < 0.995 * time.enabled_ns)
		run_note(profile, reconciler->run,
			 "The counter %s ran for %.0f%% of the time; its "
			 "values are scaled up to the whole.",
			 channel->name,
			 100 * time.running_ns / time.enabled_ns);
}

void reconcile_run(struct profile *profile, uint32_t run)
{
	find_run_time(profile, run);

	struct reconciler clock = { .profile = profile, .run = run };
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
				&(struct reconciler){ .profile = profile,
						      .run = run,
						      .channels = { i },
						      .channel_count = 1 });
	}
	if (clock.channel_count)
		reconcile_clock(&clock);
}
