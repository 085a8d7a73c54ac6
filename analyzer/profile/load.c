// Unwinds every batch on several threads, and adds them to the profile in
// order.
#include <pthread.h>

#include "analyzer/profile/batch.h"
#include "analyzer/profile/internal.h"
#include "analyzer/profile/team.h"
#include "common/base/activity.h"
#include "common/base/parallel.h"

enum {
	// How far unwinding may get ahead of the trie, in batches a thread.
	LEAD_PER_THREAD = 4,
};

struct task {
	uint32_t run;
	size_t batch;
};

struct loader {
	struct profile *profile;
	VECTOR(struct task) tasks;
	size_t window; // How many tasks may be under way.
	VECTOR(uint32_t) path; // The stack at each depth of the latest sample.
	// Those of the latest batch's frames and samples.
	VECTOR(uint32_t) addresses, stacks;
	const struct team *team; // NULL when alone.
	struct parcels parcels;

	pthread_mutex_t lock; // For what follows.
	pthread_cond_t advanced;
	struct batch **ready; // Task N's is at N modulo `window`, once unwound.
	// The last is taken first: its memory is mapped, and perhaps cached.
	VECTOR(struct batch *) spare;
	size_t started, added;
	bool adding;
};

struct object *load_unmapped_object(struct profile *profile, uint32_t process,
				    bool in_kernel)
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

static struct object *object_of(struct profile *profile, uint32_t process,
				const struct unwound_frame *frame)
{
	return frame->object
		       ?: load_unmapped_object(profile, process,
					       frame->mapping_flags &
						       FRAME_IN_KERNEL);
}

// A pass of its own, in which no look-up waits for the one before. The
// collector's frames get INDEX_NONE.
static void number_addresses(struct loader *loader, const struct run_data *run,
			     const struct batch *batch)
{
	struct profile *profile = loader->profile;
	vector_reserve(&loader->addresses, batch->frames.count);
	uint32_t *address = loader->addresses.items;
	const struct unwound_frame *frame = batch->frames.items;
	vector_for_each(sample, &batch->samples) {
		uint32_t process = run->process_of_image[sample->image];
		for (size_t i = 0; i < sample->new_frames; i++, frame++)
			*address++ =
				frame->mapping_flags & MAPPING_COLLECTOR
					? INDEX_NONE
					: stacks_address(&profile->data->stacks,
							 object_of(profile,
								   process,
								   frame),
							 frame->address,
							 frame->is_caller);
	}
}

static uint32_t add_stack(struct loader *loader,
			  const struct batch_sample *sample,
			  const uint32_t *addresses)
{
	struct stacks *stacks = &loader->profile->data->stacks;
	size_t depth = sample->shared_frames;
	vector_reserve(&loader->path, depth + sample->new_frames + 1);
	uint32_t *path = loader->path.items;
	path[0] = sample->complete ? STACK_ROOT : STACK_TRUNCATED;

	uint32_t stack = path[depth];
	for (size_t i = 0; i < sample->new_frames; i++) {
		if (addresses[i] != INDEX_NONE)
			stack = stacks_extend(stacks, stack, addresses[i]);
		path[++depth] = stack;
	}
	return stack == STACK_ROOT ? STACK_TRUNCATED : stack;
}

// Books the weights, and copies those of known channels. Returns whether any is
// of a sample, as opposed to a traced event.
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
		// From outside, the window can be kept to, but no pause seen.
		if (use->is_wait &&
		    !profile->runs.items[run].experiment->has_window &&
		    process_was_paused(&profile->processes.items[process],
				       logged->time_ns))
			continue;

		uint64_t value = weights[i].value;
		struct account *account =
			&profile->data->processes.items[process]
				 .accounts[channel];
		if (logged->time_ns <=
		    covered_until_ns(profile, use, logged->thread))
			account->covered += value;
		else
			account->uncovered += value;
		use->samples++;
		use->weight += value;
		use->measured = true;
		sampled |= !use->is_traced;
		logged->weights[logged->weight_count++] =
			(struct sample_weight){ channel, value };
	}
	return sampled;
}

void load_book_batch(struct profile *profile, uint32_t run_index,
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
		if (add_weights(profile, process, &batch->weights.items[weight],
				sample->weight_count, &logged)) {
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

static void add_batch(struct loader *loader, uint32_t run,
		      const struct batch *batch)
{
	number_addresses(loader, &loader->profile->data->runs.items[run],
			 batch);
	const uint32_t *addresses = loader->addresses.items;
	loader->stacks.count = 0;
	vector_for_each(sample, &batch->samples) {
		vector_push(&loader->stacks,
			    add_stack(loader, sample, addresses));
		addresses += sample->new_frames;
	}
	if (loader->team && loader->team->member)
		parcels_add(&loader->parcels, run, batch, loader->stacks.items);
	else
		load_book_batch(loader->profile, run, batch,
				loader->stacks.items);
}

// These two are called with the lock held, and let go of it while they work.
static void add_next(struct loader *loader)
{
	size_t task = loader->added, place = task % loader->window;
	struct batch *batch = TAKE(loader->ready[place]);
	loader->adding = true;
	pthread_mutex_unlock(&loader->lock);
	add_batch(loader, loader->tasks.items[task].run, batch);
	pthread_mutex_lock(&loader->lock);
	vector_push(&loader->spare, batch);
	loader->adding = false;
	loader->added++;
	activity_advance(1);
	pthread_cond_broadcast(&loader->advanced);
}

static void unwind_next(struct loader *loader, struct batch_worker *worker)
{
	const struct profile *profile = loader->profile;
	size_t place = loader->started % loader->window;
	struct task task = loader->tasks.items[loader->started++];
	struct batch *batch =
		loader->spare.count ? loader->spare.items[--loader->spare.count]
				    : XCNEW(struct batch);
	pthread_mutex_unlock(&loader->lock);
	batch_unwind(worker, profile->runs.items[task.run].experiment,
		     profile->data->runs.items[task.run].maps, task.batch,
		     batch);
	pthread_mutex_lock(&loader->lock);
	loader->ready[place] = batch;
}

static void work(void *context)
{
	struct loader *loader = context;
	struct batch_worker *worker = batch_worker_create();
	size_t count = loader->tasks.count;
	pthread_mutex_lock(&loader->lock);
	while (loader->added < count && !activity_must_stop()) {
		if (!loader->adding &&
		    loader->ready[loader->added % loader->window])
			add_next(loader);
		else if (loader->started <
			 MIN(count, loader->added + loader->window))
			unwind_next(loader, worker);
		else
			pthread_cond_wait(&loader->advanced, &loader->lock);
	}
	pthread_cond_broadcast(&loader->advanced);
	pthread_mutex_unlock(&loader->lock);
	batch_worker_destroy(worker);
}

static void run_tasks(struct loader *loader)
{
	size_t thread_count =
		MIN(loader->profile->data->thread_count, loader->tasks.count);
	loader->window = LEAD_PER_THREAD * thread_count;
	loader->ready = XCNEWVEC(struct batch *, loader->window);

	activity_begin("Reading samples", loader->tasks.count);
	parallel_run(thread_count, work, loader);
	activity_end();

	for (size_t i = 0; i < loader->window; i++)
		batch_destroy(loader->ready[i]);
	vector_for_each(batch, &loader->spare)
		batch_destroy(*batch);
	vector_deinit(&loader->spare);
	free(loader->ready);
}

// A growing experiment would look different to each member.
static const struct team *gather_team(const struct profile *profile,
				      const struct team *team)
{
	if (!team || team->member)
		return team;
	vector_for_each(run, &profile->runs)
		if (run->experiment->live)
			return NULL;
	return team->recruit(team->context) ? team : NULL;
}

struct error *load_samples(struct profile *profile,
			   const struct profile_options *options)
{
	const struct team *team = gather_team(profile, options->team);
	struct loader loader = {
		.profile = profile,
		.team = team,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.advanced = PTHREAD_COND_INITIALIZER,
	};
	struct team_inputs inputs = { profile->runs.count,
				      profile->processes.count,
				      object_set_count(profile->objects), 0 };
	vector_for_each(run, &profile->runs)
		inputs.batches += run->experiment->batch_count;
	uint64_t first = 0, end = inputs.batches, place = 0;
	if (team) {
		first = inputs.batches * team->member / team->size;
		end = inputs.batches * (team->member + 1) / team->size;
	}
	for (uint32_t run = 0; run < profile->runs.count; run++) {
		size_t count = profile->runs.items[run].experiment->batch_count;
		for (size_t batch = 0; batch < count; batch++, place++)
			if (place >= first && place < end)
				vector_push(&loader.tasks,
					    (struct task){ run, batch });
	}

	if (loader.tasks.count)
		run_tasks(&loader);
	if (team)
		team_reduce(team, inputs, profile, &loader.parcels);
	vector_deinit(&loader.tasks);
	vector_deinit(&loader.path);
	vector_deinit(&loader.addresses);
	vector_deinit(&loader.stacks);
	return activity_was_cut() ? error_new("interrupted") : NULL;
}
