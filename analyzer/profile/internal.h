// analyzer/profile/internal.h: what the files of this folder share.
#ifndef ERPROF_PROFILE_INTERNAL_H
#define ERPROF_PROFILE_INTERNAL_H

#include "analyzer/profile/code_map.h"
#include "analyzer/profile/event_log.h"
#include "analyzer/profile/profile.h"
#include "analyzer/profile/stacks.h"

// How one of a run's channels is added up.
struct channel_use {
	uint32_t slot; // INDEX_NONE: its name is taken, so it is left out.
	bool is_clock; // It adds to SLOT_TOTAL_CPU too.
	bool is_wait; // It makes up elapsed time, with the clocks.
	uint32_t wall_slot; // It adds to this too, unless that is 0.
	bool is_counter;
	bool is_traced, is_exact;
	bool measured;
	uint64_t samples, weight;
	// A counter whose exact count is known only for the whole run, up to
	// this time.
	uint64_t run_reading_ns;
};

struct run_data {
	struct code_map *maps; // One for each image.
	uint32_t *process_of_image;
	struct channel_use *channels;
	uint32_t first_interval, interval_count;
	bool was_paused;
	uint64_t thread_flags; // Those that any of its threads had.
	struct object *kernel;
	uint64_t cut_stacks, damaged_bytes, last_sample_ns;
};

// Weights are multiplied by this, so that they match the kernel's figure.
struct scale {
	uint64_t numerator, denominator;
};

// One channel of one process. Samples are "covered" if the kernel's last figure
// is not older than they are.
struct account {
	uint64_t sampled_before, sampled_after; // Sums of weights.
	uint64_t kernel_raw; // In the unit of the weights.
	uint64_t kernel; // With the time that a counter was off made up for.
	uint32_t scale_before, scale_after; // 0 is the scale of 1.
};

// A call of collector_sample().
struct mark {
	uint64_t time_ns; // From the start of the run.
	uint32_t label; // Indexes the profile's labels.
};

struct process_data {
	struct account *accounts; // One for each channel of the run.
	uint64_t last_reading_ns; // Its last usage record.
	// Whether the kernel gave the times in that record.
	bool has_exact_time;
	struct object *jit;
	VECTOR(struct mark) marks;
};

// What the kernel counted beyond the samples, in one channel.
struct unsampled {
	uint32_t run, process, channel;
	uint64_t value;
};

struct profile_data {
	// In step with the profile's own vectors.
	VECTOR(struct run_data) runs;
	VECTOR(struct process_data) processes;
	VECTOR(uint64_t) thread_reading_ns; // Last counter records.
	struct index_map thread_indexes; // By process and tid.
	VECTOR(const struct channel *) slots; // NULL for the fixed ones.

	struct stacks stacks;
	struct event_log log;
	VECTOR(struct scale) scales;
	VECTOR(struct unsampled) unsampled;
};

static inline uint64_t time_in_run(const struct run *run, uint64_t time_ns)
{
	return excess(time_ns, run->experiment->start_ns);
}

// The kernel's last figure for the channel includes a thread's samples up to
// this time.
static inline uint64_t last_reading_ns(const struct profile *profile,
				       const struct channel_use *use,
				       uint32_t thread)
{
	const struct profile_data *data = profile->data;
	uint32_t process = profile->threads.items[thread].process;
	if (use->is_clock)
		return data->processes.items[process].last_reading_ns;
	return use->run_reading_ns ?: data->thread_reading_ns.items[thread];
}

// The steps of making a profile, in their order.
void metrics_assign_slots(struct profile *profile, uint32_t run);
void processes_add_run(struct profile *profile, uint32_t run);
void intervals_add_run(struct profile *profile, uint32_t run);
struct error *load_samples(struct profile *profile,
			   struct distributor *distributor);
void processes_number_threads(struct profile *profile);
void quality_add_notes(struct profile *profile, uint32_t run);
void reconcile_run(struct profile *profile, uint32_t run);
void metrics_create(struct profile *profile);

void metric_destroy(struct metric *metric);

// Finds a thread, or adds it; it was alive at `time_ns`.
uint32_t processes_thread(struct profile *profile, uint32_t process,
			  uint32_t tid, uint64_t time_ns);

// Whether recording was paused in the process at that time.
bool process_was_paused(const struct process *process, uint64_t time_ns);

// A note about one run. With several inputs, it starts with that one's name.
void run_note(struct profile *profile, uint32_t run, const char *format, ...)
	PRINTF_LIKE(3, 4);

#endif
