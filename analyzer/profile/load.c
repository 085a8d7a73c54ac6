// Unwinds the batches of samples on several threads, and adds them to the
// profile.
//
// Any number of threads may unwind at once, but only one at a time adds a batch
// to the trie, and batches are added in order. So the profile does not depend
// on the threads' timing. Every thread does both kinds of work.
#include <assert.h>
#include <pthread.h>

#include "analyzer/profile/distributor.h"
#include "analyzer/profile/internal.h"
#include "analyzer/profile/libc_frames.h"
#include "common/base/activity.h"
#include "common/base/parallel.h"

enum {
	// For each thread, this many batches may be unwound or waiting to be
	// added. The limit bounds the memory that they take.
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
	// The trie node at each depth of the latest sample's stack.
	VECTOR(uint32_t) path;
	// For the batch that is being added: the index of each frame's address,
	// and the trie node of each sample.
	VECTOR(uint32_t) addresses, stacks;
	struct libc_frames libc_frames;
	struct distributor *distributor; // NULL if this process loads alone.

	pthread_mutex_t lock; // It guards the fields below.
	pthread_cond_t advanced;
	// Once task N is unwound, its batch waits here at index N % window.
	struct batch **ready;
	// Batches to use again. The most recent is taken first, since its
	// memory is the likeliest to be in the cache.
	VECTOR(struct batch *) spare;
	size_t started, added; // Numbers of tasks.
	bool adding; // Some thread is adding a batch.
};

static struct object *object_of(struct profile *profile, uint32_t process,
				const struct unwound_frame *frame)
{
	return frame->object
		       ?: profile_unmapped_object(profile, process,
						  frame->mapping_flags &
							  FRAME_IN_KERNEL);
}

// Finds the index of each frame's address. Frames of the collector's own code
// get INDEX_NONE, which leaves them out of the stack. This is a separate pass
// from add_stack() because these look-ups do not depend on each other, so the
// CPU can overlap their cache misses.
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

// Puts a sample's stack into the trie and returns its node, starting from the
// frames that it shares with the previous sample. A stack with no frames at all
// counts as truncated.
static uint32_t add_stack(struct loader *loader,
			  const struct batch_sample *sample,
			  const struct batch *batch, size_t first_frame)
{
	struct stacks *stacks = &loader->profile->data->stacks;
	size_t depth = sample->shared_frames;
	vector_reserve(&loader->path, depth + sample->new_frames + 1);
	uint32_t *path = loader->path.items;
	path[0] = sample->complete ? STACK_ROOT : STACK_TRUNCATED;

	uint32_t stack = path[depth];
	for (size_t i = 0; i < sample->new_frames; i++) {
		uint32_t address = loader->addresses.items[first_frame + i];
		if (address != INDEX_NONE) {
			stack = stacks_extend(stacks, stack, address);
			if (!batch->frames.items[first_frame + i].is_caller)
				stack = libc_frames_public_stack(
					&loader->libc_frames, stacks, stack);
		}
		path[++depth] = stack;
	}
	stack = libc_frames_skip_wrapper(&loader->libc_frames, stacks, stack);
	return stack == STACK_ROOT ? STACK_TRUNCATED : stack;
}

static void add_batch(struct loader *loader, uint32_t run,
		      const struct batch *batch)
{
	number_addresses(loader, &loader->profile->data->runs.items[run],
			 batch);
	size_t first_frame = 0;
	loader->stacks.count = 0;
	vector_for_each(sample, &batch->samples) {
		vector_push(&loader->stacks,
			    add_stack(loader, sample, batch, first_frame));
		first_frame += sample->new_frames;
	}
	if (loader->distributor)
		loader->distributor->take_batch(loader->distributor,
						loader->profile, run, batch,
						loader->stacks.items);
	else
		profile_append_batch(loader->profile, run, batch,
				     loader->stacks.items);
}

// Adds the next batch in order. The caller holds the lock, which is released
// during the work.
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

// Unwinds the next batch. The caller holds the lock, which is released during
// the work.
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
	assert(!loader->ready[place]);
	loader->ready[place] = batch;
}

// The loop of each thread. Adding comes before unwinding, because it is the
// serial part and makes room for further batches.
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
		MIN(loader->profile->worker_count, loader->tasks.count);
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

// Makes a task of each batch that this process is to unwind.
static void plan_tasks(struct loader *loader)
{
	const struct profile *profile = loader->profile;
	struct batch_range range = { 0 };
	vector_for_each(run, &profile->runs)
		range.end += run->experiment->batch_count;
	if (loader->distributor)
		range = loader->distributor->begin(loader->distributor, profile,
						   range.end);

	uint64_t number = 0;
	for (uint32_t run = 0; run < profile->runs.count; run++) {
		size_t count = profile->runs.items[run].experiment->batch_count;
		for (size_t batch = 0; batch < count; batch++, number++)
			if (number >= range.first && number < range.end)
				vector_push(&loader->tasks,
					    (struct task){ run, batch });
	}
}

struct error *load_samples(struct profile *profile,
			   struct distributor *distributor)
{
	struct loader loader = {
		.profile = profile,
		.distributor = distributor,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.advanced = PTHREAD_COND_INITIALIZER,
	};
	plan_tasks(&loader);
	if (loader.tasks.count)
		run_tasks(&loader);
	if (distributor)
		distributor->finish(distributor, profile);
	vector_deinit(&loader.tasks);
	vector_deinit(&loader.path);
	libc_frames_deinit(&loader.libc_frames);
	vector_deinit(&loader.addresses);
	vector_deinit(&loader.stacks);
	return activity_was_cut() ? error_new("interrupted") : NULL;
}
