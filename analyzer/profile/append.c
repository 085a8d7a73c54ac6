#include "analyzer/profile/append.h"

#include "analyzer/profile/event.h"
#include "analyzer/profile/internal.h"

struct object *profile_unmapped_object(struct profile *profile,
				       uint32_t process, bool in_kernel)
{
	const struct process *owner = &profile->processes.items[process];
	const struct experiment *experiment =
		profile->runs.items[owner->run].experiment;
	const char *archive = experiment->archive_path;
	if (in_kernel) {
		struct run_data *run = &profile->data->runs.items[owner->run];
		if (!run->kernel)
			run->kernel = object_set_add_kernel(
				profile->objects, experiment->ran_on_this_kernel
							  ? "/proc"
							  : archive);
		return run->kernel;
	}
	struct process_data *data = &profile->data->processes.items[process];
	if (!data->jit)
		data->jit = object_set_add_jit(profile->objects, owner->pid,
					       archive);
	return data->jit;
}

// Adds a sample's weights to the process's accounts, and copies them to
// `logged`. Weights that belong to no channel are dropped. Returns whether any
// weight came from sampling, as opposed to tracing.
static bool add_weights(struct profile *profile, uint32_t process,
			const struct sample_weight *weights, size_t count,
			struct logged_sample *logged)
{
	uint32_t run = profile->processes.items[process].run;
	bool sampled = false;
	logged->weight_count = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t channel = experiment_channel(
			profile->runs.items[run].experiment, weights[i].source);
		if (channel == INDEX_NONE)
			continue;
		struct channel_use *use =
			&profile->data->runs.items[run].channels[channel];
		if (use->slot == INDEX_NONE)
			continue;
		// These are the waits of formats 1.0 and 1.1, which have no
		// span. For pauses, see add_wait().
		if (use->is_wait &&
		    !profile->runs.items[run].experiment->has_window &&
		    process_was_paused(&profile->processes.items[process],
				       logged->time_ns, NULL))
			continue;

		uint64_t value = weights[i].value;
		struct account *account =
			&profile->data->processes.items[process]
				 .accounts[channel];
		if (logged->time_ns <=
		    last_reading_ns(profile, use, logged->thread))
			account->sampled_before += value;
		else
			account->sampled_after += value;
		use->samples++;
		use->weight += value;
		use->measured = true;
		sampled |= !use->is_traced;
		logged->weights[logged->weight_count++] =
			(struct sample_weight){ channel, value };
	}
	return sampled;
}

static uint64_t find_weight(const struct sample_weight *weights, size_t count,
			    uint32_t source)
{
	for (size_t i = 0; i < count; i++)
		if (weights[i].source == source)
			return weights[i].value;
	return 0;
}

// Adds a sample of waiting to the timeline. Waits are recorded from outside the
// process. That recorder obeys the window of collect -t by itself, but cannot
// see any other pause. So the parts of a wait that lie in a pause are dropped
// here.
static void add_wait(struct profile *profile, uint32_t index,
		     const struct logged_sample *sample,
		     const struct sample_weight *weights, size_t count)
{
	const struct process *process = &profile->processes.items[index];
	const struct run *run = &profile->runs.items[process->run];
	bool may_pause = profile->data->runs.items[process->run].was_paused;
	uint64_t span_ns = find_weight(weights, count, WEIGHT_SPAN_NS);
	uint64_t blocked_ns = find_weight(weights, count, WEIGHT_BLOCKED_NS);
	uint64_t runnable_ns = find_weight(weights, count, WEIGHT_RUNNABLE_NS);
	uint64_t start_ns = MAX(excess(sample->time_ns, span_ns),
				run->experiment->start_ns);
	for (uint64_t end_ns; start_ns < sample->time_ns; start_ns = end_ns) {
		end_ns = sample->time_ns;
		if (may_pause && process_was_paused(process, start_ns, &end_ns))
			continue;
		end_ns = MIN(end_ns, sample->time_ns);
		struct event_share share = { end_ns - start_ns, span_ns };
		vector_push(
			&profile->data->timeline.waits,
			(struct recorded_wait){
				sample->thread,
				sample->stack,
				{ time_in_run(run, start_ns),
				  time_in_run(run, end_ns) },
				event_share_of(share, blocked_ns),
				event_share_of(share, runnable_ns),
				find_weight(weights, count, WEIGHT_SLEEP_NS) });
	}
}

void profile_append_batch(struct profile *profile, uint32_t run_index,
			  const struct batch *batch, const uint32_t *stacks)
{
	struct run *run = &profile->runs.items[run_index];
	struct run_data *data = &profile->data->runs.items[run_index];
	size_t weight = 0;
	vector_for_each(sample, &batch->samples) {
		uint32_t process = data->process_of_image[sample->image];
		struct logged_sample logged;
		logged.time_ns = sample->time_ns;
		logged.detail = sample->detail;
		logged.cpu = sample->cpu;
		logged.thread = processes_thread(profile, process, sample->tid,
						 sample->time_ns);
		logged.stack = *stacks++;
		const struct sample_weight *weights =
			&batch->weights.items[weight];
		bool is_sampled_stack;
		if (sample->weight_count && weights->source == WEIGHT_SPAN_NS) {
			add_wait(profile, process, &logged, weights,
				 sample->weight_count);
			logged.weight_count = 0;
			is_sampled_stack = logged.stack != STACK_TRUNCATED;
		} else {
			is_sampled_stack =
				add_weights(profile, process, weights,
					    sample->weight_count, &logged);
		}
		if (is_sampled_stack) {
			run->samples++;
			run->complete_stacks += sample->complete;
			data->cut_stacks += sample->cut && !sample->complete;
			profile->processes.items[process].samples++;
		}
		if (logged.weight_count)
			event_log_append(&profile->data->log, &logged);
		data->last_sample_ns =
			MAX(data->last_sample_ns, sample->time_ns);
		weight += sample->weight_count;
	}
	data->damaged_bytes += batch->damaged_bytes;
}
