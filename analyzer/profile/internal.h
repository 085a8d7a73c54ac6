// analyzer/profile/internal.h: the private half of a profile.
//
// Only this folder may include it; profile.h names the headers for readers.
#ifndef ERPROF_PROFILE_INTERNAL_H
#define ERPROF_PROFILE_INTERNAL_H

#include "analyzer/profile/code_map.h"
#include "analyzer/profile/event_log.h"
#include "analyzer/profile/profile.h"
#include "analyzer/profile/stacks.h"
#include "analyzer/profile/timeline.h"

// How one of a run's channels is added up.
struct channel_use {
	// INDEX_NONE if an earlier channel of the run has the same name. This
	// one is then ignored.
	uint32_t slot;
	bool is_clock; // It adds to SLOT_TOTAL_CPU too.
	// It is time off the CPU, either runnable or blocked.
	bool is_wait;
	// The slot of wall time, if the channel adds to that too; else 0.
	uint32_t wall_slot;
	bool is_counter;
	bool is_traced;
	bool is_duration; // It is how long a traced call took.
	bool is_exact; // Every event was recorded: there is no sampling error.
	bool measured; // False for a counter that never ran.
	uint64_t samples, weight; // Their number, and the sum of their weights.
	// For a counter that the kernel counted for the whole run and not for
	// each thread, the time of its last reading. Otherwise 0.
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

// One channel of one process: what its samples add up to, and the kernel's
// total. Samples up to the kernel's last reading ("before") are kept apart from
// later ones ("after"), since the total includes only the former.
struct account {
	uint64_t sampled_before, sampled_after; // Sums of weights.
	// The total as it was counted, and the same scaled up for multiplexing.
	uint64_t kernel_raw;
	uint64_t kernel;
	uint32_t scale_before, scale_after; // These index `scales`.
};

// A call of collector_sample().
struct mark {
	uint64_t time_ns; // From the start of the run.
	uint32_t label; // Indexes the profile's labels.
};

struct process_data {
	struct account *accounts; // One for each channel of the run.
	uint64_t last_reading_ns; // The time of its last usage record.
	// Whether the kernel gave the times in that record.
	bool has_exact_time;
	struct process_identity identity;
	struct object *jit;
	VECTOR(struct mark) marks;
};

// What the kernel counted beyond the samples, in one channel.
struct unsampled {
	uint32_t run, process, channel;
	uint64_t value;
};

// The moment at which a thread's id passed to another thread of its process.
struct id_reuse {
	uint64_t key; // The process and the id.
	uint64_t time_ns;
};

struct thread_data {
	uint64_t reading_ns; // The time of its last counter record.
	// Its name is from the engine that sampled its CPU time, which knows it
	// better than the off-CPU watcher does.
	bool has_exact_name;
};

struct profile_data {
	// These three have the same indexes as the vectors of struct profile.
	VECTOR(struct run_data) runs;
	VECTOR(struct process_data) processes;
	VECTOR(struct thread_data) threads;
	struct index_map thread_indexes; // By thread_key().
	VECTOR(struct id_reuse) id_reuses; // Sorted by key and time.
	// For each slot, the first channel that used it; NULL for the fixed
	// slots.
	VECTOR(const struct channel *) slots;

	struct stacks stacks;
	struct event_log log;
	struct timeline timeline;
	VECTOR(struct scale) scales; // The first is 1/1.
	VECTOR(struct unsampled) unsampled;
};

static inline uint64_t time_in_run(const struct run *run, uint64_t time_ns)
{
	return excess(time_ns, run->experiment->start_ns);
}

// When the kernel's total for this channel and thread was last read. The total
// includes the thread's samples up to that time.
static inline uint64_t last_reading_ns(const struct profile *profile,
				       const struct channel_use *use,
				       uint32_t thread)
{
	const struct profile_data *data = profile->data;
	uint32_t process = profile->threads.items[thread].process;
	if (use->is_clock)
		return data->processes.items[process].last_reading_ns;
	return use->run_reading_ns ?: data->threads.items[thread].reading_ns;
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

// Whether recording was paused in the process at that time, unless the window
// of -t is known to be the only cause. That holds at least until `*until_ns`,
// which may be NULL.
bool process_was_paused(const struct process *process, uint64_t time_ns,
			uint64_t *until_ns);

// A note about one run. With several inputs, it starts with that one's name.
void run_note(struct profile *profile, uint32_t run, const char *format, ...)
	PRINTF_LIKE(3, 4);

#endif
