// Joins the images of a run into processes, finds their threads, and adds up
// their CPU time. An image lasts from a fork or an exec to the next exec or the
// exit.
#include "analyzer/profile/internal.h"

static int compare_image_times(const void *left, const void *right)
{
	const struct image *const *a = left, *const *b = right;
	int order = COMPARE((*a)->record.time_ns, (*b)->record.time_ns);
	return order ? order : COMPARE(*a, *b);
}

// Whether two readings of when a process was made show two processes. A time
// namespace shifts the reading, so a difference counts only if the run has
// lasted long enough to explain it.
static bool was_made_later(const struct run *run, uint64_t first_ticks,
			   const struct image *image)
{
	enum {
		NS_PER_TICK = 10 * NS_PER_MS,
		SLACK_TICKS = 10,
	};
	uint64_t ticks =
		excess(image->record.identity.start_ticks, first_ticks);
	return first_ticks && ticks &&
	       ticks <= time_in_run(run, image->record.time_ns) / NS_PER_TICK +
				SLACK_TICKS;
}

// Whether an image is the next program of a process, and not a new process that
// was given the same pid. An exec keeps the time at which the process was made,
// and its resource usage never goes back.
static bool continues(const struct profile *profile, uint32_t index,
		      const struct image *image)
{
	const struct process *process = &profile->processes.items[index];
	uint64_t start =
		profile->data->processes.items[index].identity.start_ticks;
	if (was_made_later(&profile->runs.items[process->run], start, image))
		return false;
	// With --wall, a process also has a watched image, recorded from
	// outside. That belongs to the same process, and may come before the
	// process's own first image.
	if (image->record.origin == IMAGE_WATCHED || !process->images.count)
		return true;
	if (image->record.origin != IMAGE_EXECUTED || !image->record.pid)
		return false;
	const struct image *last =
		process->images.items[process->images.count - 1];
	if (!last->usage.count || !image->usage.count)
		return true;
	const struct usage_record *before =
		&last->usage.items[last->usage.count - 1];
	const struct usage_record *after = &image->usage.items[0];
	return after->minor_faults >= before->minor_faults &&
	       after->user_ns + after->system_ns >=
		       before->user_ns + before->system_ns;
}

static uint32_t add_process(struct profile *profile, uint32_t run,
			    const struct image *image)
{
	size_t channels = profile->runs.items[run].experiment->channels.count;
	vector_push(&profile->processes,
		    (struct process){ .run = run,
				      .pid = image->record.pid,
				      .parent_pid = image->record.parent_pid });
	vector_push(&profile->data->processes,
		    (struct process_data){
			    .accounts = xcalloc(channels,
						sizeof(struct account)) });
	return profile->processes.count - 1;
}

// Returns the process that an image belongs to, which may be a new one.
// `latest` has the latest process for each pid, and for each pair of a PID
// namespace and a pid. A process that cannot reach /proc does not know its
// namespace, so an unknown one matches any.
static uint32_t find_process(struct profile *profile, uint32_t run,
			     struct index_map *latest,
			     const struct image *image)
{
	struct process_identity identity = image->record.identity;
	uint64_t pid = image->record.pid;
	uint64_t key = identity.pid_namespace << 32 ^ pid;
	uint32_t index = index_map_find(latest, pid);
	if (index != INDEX_NONE &&
	    profile->data->processes.items[index].identity.pid_namespace)
		index = index_map_find(latest, key);
	if (index == INDEX_NONE || !continues(profile, index, image))
		index = add_process(profile, run, image);
	index_map_set(latest, pid, index);
	if (identity.pid_namespace) {
		index_map_set(latest, key, index);
		profile->data->processes.items[index].identity = identity;
	}
	return index;
}

// Returns the key of the thread that had this id at this time. For the first
// owner of an id it is made of the process and the id. A later owner is known
// by its place among the reuses.
static uint64_t thread_key(const struct profile_data *data, uint32_t process,
			   uint32_t tid, uint64_t time_ns)
{
	uint64_t key = (uint64_t)process << 32 | tid;
	const struct id_reuse *reuses = data->id_reuses.items;
	size_t end = PARTITION_POINT(
		i, 0, data->id_reuses.count,
		reuses[i].key < key ||
			(reuses[i].key == key && reuses[i].time_ns <= time_ns));
	return end && reuses[end - 1].key == key ? UINT64_C(1) << 63 | end
						 : key;
}

// What one record says of when a thread lived.
struct lifetime {
	uint64_t key, start_ns, end_ns;
};

static int compare_lifetimes(const void *left, const void *right)
{
	const struct lifetime *a = left, *b = right;
	return COMPARE(a->key, b->key) ?: COMPARE(a->start_ns, b->start_ns);
}

// Whether the record may show that a thread is a new owner of its id. The id of
// the main thread is not free while the process lives. And the preload library
// starts afresh on a thread that has ended, if that thread goes on to run the
// exit handlers; the record that it then writes spans next to no time.
static bool may_show_reuse(const struct image *image,
			   const struct thread_record *record)
{
	return record->start_time_ns && record->tid != image->record.pid &&
	       ((record->flags & THREAD_ENDED) ||
		record->time_ns > record->start_time_ns + NS_PER_MS);
}

// Finds the ids that passed from one thread to another. Records whose lifetimes
// overlap are of one thread, as two engines saw it.
static void find_id_reuses(struct profile *profile, uint32_t run)
{
	const struct experiment *experiment =
		profile->runs.items[run].experiment;
	const uint32_t *processes =
		profile->data->runs.items[run].process_of_image;
	VECTOR(struct lifetime) lives = { 0 };
	for (size_t i = 0; i < experiment->images.count; i++) {
		const struct image *image = &experiment->images.items[i];
		vector_for_each(record, &image->threads)
			if (may_show_reuse(image, record))
				vector_push(
					&lives,
					(struct lifetime){
						(uint64_t)processes[i] << 32 |
							(uint32_t)record->tid,
						record->start_time_ns,
						record->time_ns });
	}
	vector_sort(&lives, compare_lifetimes);
	for (size_t i = 1; i < lives.count; i++) {
		struct lifetime before = lives.items[i - 1],
				*life = &lives.items[i];
		if (life->key != before.key)
			continue;
		if (life->start_ns > before.end_ns)
			vector_push(&profile->data->id_reuses,
				    (struct id_reuse){ life->key,
						       before.end_ns + 1 +
							       (life->start_ns -
								before.end_ns -
								1) / 2 });
		life->end_ns = MAX(life->end_ns, before.end_ns);
	}
	vector_deinit(&lives);
}

uint32_t processes_thread(struct profile *profile, uint32_t process,
			  uint32_t tid, uint64_t time_ns)
{
	struct profile_data *data = profile->data;
	uint32_t index = index_map_intern(
		&data->thread_indexes, thread_key(data, process, tid, time_ns),
		profile->threads.count);
	uint32_t run = profile->processes.items[process].run;
	time_ns = time_in_run(&profile->runs.items[run], time_ns);
	if (index == profile->threads.count) {
		vector_push(&profile->threads,
			    (struct thread){ .process = process,
					     .tid = tid,
					     .start_ns = time_ns });
		vector_push(&data->threads, (struct thread_data){ 0 });
	}
	struct thread *thread = &profile->threads.items[index];
	thread->start_ns = MIN(thread->start_ns, time_ns);
	thread->end_ns = MAX(thread->end_ns, time_ns);
	return index;
}

// Adds the image's main thread, and each thread that has a record.
static void add_threads(struct profile *profile, uint32_t process,
			const struct image *image)
{
	struct run_data *run =
		&profile->data->runs
			 .items[profile->processes.items[process].run];
	bool is_watched = image->record.origin == IMAGE_WATCHED;
	if (image->record.pid && !is_watched) {
		uint32_t first =
			processes_thread(profile, process, image->record.pid,
					 image->record.time_ns);
		// An exec resets the name of the main thread.
		profile->threads.items[first].name = NULL;
		profile->data->threads.items[first].has_exact_name = false;
	}
	vector_for_each(record, &image->threads) {
		uint32_t index = processes_thread(profile, process, record->tid,
						  record->time_ns);
		if (record->start_time_ns)
			processes_thread(profile, process, record->tid,
					 record->start_time_ns);
		bool *is_exact =
			&profile->data->threads.items[index].has_exact_name;
		if (record->name && *record->name &&
		    !(is_watched && *is_exact)) {
			profile->threads.items[index].name = record->name;
			*is_exact = !is_watched;
		}
		run->thread_flags |= record->flags;
	}
}

// Finds when the kernel's counts were last read, for each thread or, where
// records have a tid of 0, for the whole run.
static void find_counter_readings(struct profile *profile, uint32_t process,
				  const struct image *image)
{
	struct profile_data *data = profile->data;
	uint32_t run = profile->processes.items[process].run;
	vector_for_each(record, &image->counters) {
		uint32_t channel =
			experiment_channel(profile->runs.items[run].experiment,
					   WEIGHT_FIRST_COUNTER + record->tag);
		if (channel == INDEX_NONE || !record->running_ns)
			continue;
		uint64_t *reading_ns =
			&data->runs.items[run].channels[channel].run_reading_ns;
		if (record->tid) {
			uint32_t thread = processes_thread(
				profile, process, record->tid, record->time_ns);
			reading_ns = &data->threads.items[thread].reading_ns;
		}
		*reading_ns = MAX(*reading_ns, record->time_ns);
	}
}

// Adds up what the process used while it was not paused.
static void add_usage(struct profile *profile, uint32_t index)
{
	struct process *process = &profile->processes.items[index];
	struct usage_record last = { 0 };
	vector_for_each(image, &process->images) {
		vector_for_each(usage, &(*image)->usage) {
			// The first record has the time used before recording
			// began. That counts, unless collect attached to a
			// running process or began paused.
			if (!process->has_cpu_time)
				last.paused = usage->paused ||
					      (*image)->record.origin ==
						      IMAGE_ATTACHED;
			if (!last.paused) {
				process->user_ns +=
					excess(usage->user_ns, last.user_ns);
				process->system_ns += excess(usage->system_ns,
							     last.system_ns);
			}
			process->has_cpu_time = true;
			profile->data->runs.items[process->run].was_paused |=
				usage->paused != 0;
			last.paused = usage->paused;
			last.time_ns = usage->time_ns;
			last.time_source = usage->time_source;
			last.user_ns = MAX(last.user_ns, usage->user_ns);
			last.system_ns = MAX(last.system_ns, usage->system_ns);
		}
	}
	struct process_data *data = &profile->data->processes.items[index];
	data->last_reading_ns = last.time_ns;
	data->has_exact_time = last.time_source == TIME_SOURCE_GETRUSAGE ||
			       last.time_source == TIME_SOURCE_CPU_CLOCK;
}

bool process_was_paused(const struct process *process, uint64_t time_ns,
			uint64_t *until_ns)
{
	bool paused = false;
	uint64_t next_ns = UINT64_MAX;
	vector_for_each(image, &process->images) {
		const struct usage_record *usage = (*image)->usage.items;
		size_t after = PARTITION_POINT(i, 0, (*image)->usage.count,
					       usage[i].time_ns <= time_ns);
		if (after)
			paused = usage[after - 1].paused == PAUSE_OTHER;
		if (after < (*image)->usage.count)
			next_ns = MIN(next_ns, usage[after].time_ns);
	}
	if (until_ns)
		*until_ns = next_ns;
	return paused;
}

void processes_add_run(struct profile *profile, uint32_t run)
{
	struct run *owner = &profile->runs.items[run];
	const struct experiment *experiment = owner->experiment;
	struct run_data *data = &profile->data->runs.items[run];
	size_t count = experiment->images.count;
	AUTO_FREE const struct image **by_time = xcalloc(count, sizeof(void *));
	for (size_t i = 0; i < count; i++)
		by_time[i] = &experiment->images.items[i];
	qsort(by_time, count, sizeof(void *), compare_image_times);

	owner->first_process = profile->processes.count;
	data->process_of_image = xcalloc(count, sizeof(uint32_t));
	AUTO(index_map_deinit) struct index_map latest_by_pid = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct image *image = by_time[i];
		uint32_t index =
			find_process(profile, run, &latest_by_pid, image);
		struct process *process = &profile->processes.items[index];
		const char *path = image->record.path;
		bool is_watched = image->record.origin == IMAGE_WATCHED;
		if (!is_watched || !process->images.count)
			process->name =
				path && *path ? lbasename(path) : "<unknown>";
		if (!is_watched)
			vector_push(&process->images, image);
		data->process_of_image[image - experiment->images.items] =
			index;
	}
	find_id_reuses(profile, run);
	for (size_t i = 0; i < count; i++) {
		uint32_t index =
			data->process_of_image[by_time[i] -
					       experiment->images.items];
		add_threads(profile, index, by_time[i]);
		find_counter_readings(profile, index, by_time[i]);
	}
	owner->process_count = profile->processes.count - owner->first_process;
	for (uint32_t i = 0; i < owner->process_count; i++)
		add_usage(profile, owner->first_process + i);
}

static int compare_thread_starts(const void *left, const void *right)
{
	const struct thread *const *a = left, *const *b = right;
	int order = COMPARE((*a)->start_ns, (*b)->start_ns);
	return order ? order : COMPARE(*a, *b);
}

void processes_number_threads(struct profile *profile)
{
	size_t count = profile->threads.count;
	AUTO_FREE struct thread **by_start = xcalloc(count, sizeof(void *));
	for (size_t i = 0; i < count; i++)
		by_start[i] = &profile->threads.items[i];
	qsort(by_start, count, sizeof(void *), compare_thread_starts);

	// The main thread gets number 1 even if another has an earlier record,
	// so it has a pass of its own.
	for (int main_pass = 1; main_pass >= 0; main_pass--) {
		for (size_t i = 0; i < count; i++) {
			struct thread *thread = by_start[i];
			struct process *process =
				&profile->processes.items[thread->process];
			if ((thread->tid == process->pid) != main_pass)
				continue;
			thread->number = ++process->thread_count;
			if (!thread->name)
				thread->name = process->name;
		}
	}
}
