// analyzer/profile/profile.h: experiments, unwound once and added up.
//
// A profile is the store of what was recorded. Selections, and the trees that
// follow from them, belong to a query (analyzer/query/query.h).
//
// Reports and queries read the store through these headers alone:
//   profile.h  the runs, processes, threads, objects and notes;
//   metric.h   what was measured;
//   event.h    each sample, with its stack and its final amounts;
//   stacks.h   the trie of those stacks, and the names of its addresses.
// Reading fills caches, so use a profile on one thread at a time.
#ifndef ERPROF_PROFILE_H
#define ERPROF_PROFILE_H

#include "analyzer/input/experiment.h"
#include "analyzer/profile/metric.h"
#include "common/base/index_map.h"
#include "common/base/string_table.h"

struct distributor;
struct object;
struct object_set;
struct stacks;

// One experiment in a profile.
struct run {
	struct experiment *experiment;
	// Which input it came from, from 0. A group file is one input of
	// several runs; inputs are the sides of a comparison.
	uint32_t input;
	uint32_t first_process, process_count; // Among the profile's.
	uint64_t samples, complete_stacks;
	uint64_t duration_ns;
	bool has_cpu_time; // Whether the kernel's figures below are known.
	uint64_t user_ns, system_ns;
};

struct process {
	uint32_t run;
	uint32_t pid, parent_pid;
	const char *name; // The base name of the last program that it ran.
	// In order of time. Each exec adds one.
	VECTOR(const struct image *) images;
	uint32_t thread_count;
	uint64_t samples;
	bool has_cpu_time; // Whether the kernel's figures below are known.
	uint64_t user_ns, system_ns; // While not paused.
};

struct thread {
	uint32_t process;
	uint32_t number; // Within the process, from 1, in order of starting.
	uint32_t tid;
	const char *name; // Its own, or else its process's.
	uint64_t start_ns, end_ns; // From the start of the run.
};

// What gprofng calls a sample: the time between two readings of the resource
// usage of a run's first process.
struct interval {
	uint32_t run;
	uint32_t number; // Within the run, from 1.
	uint64_t start_ns, end_ns; // From the start of the run.
	const char *start_label, *end_label; // Empty for none.
	const struct usage_record *start, *end;
};

// Other folders only read this, except to add notes and formulas, which all
// queries then share. Users know a run or a process by its index plus 1.
struct profile {
	VECTOR(char *) inputs; // Their paths.
	VECTOR(struct run) runs;
	VECTOR(struct process) processes; // By run, in order of starting.
	VECTOR(struct thread) threads;
	VECTOR(struct interval) intervals;
	struct string_table labels; // From collector_sample().
	// Only what was measured, the default sort metric first. They last as
	// long as the profile.
	VECTOR(struct metric *) metrics;
	size_t slot_count; // The length of every array of amounts.
	struct notes notes; // On data quality: every report shows them.
	struct object_set *objects; // Borrowed.
	size_t worker_count; // How many threads the analyzer may work on.

	struct profile_data *data; // Private to this folder.
};

struct profile_options {
	// Finds and caches the binaries, and must outlive the profile.
	struct object_set *objects;
	unsigned thread_count; // 0: one for each CPU.
	struct distributor *distributor; // Optional; see distributor.h.
};

// Reads and unwinds everything. A path is an experiment, a group file, or
// another kind of input that experiment.h knows. To add or drop one, make a
// new profile.
struct error *profile_create(const char *const *paths, size_t path_count,
			     const struct profile_options *options,
			     struct profile **ret);
void profile_destroy(struct profile *profile); // Accepts NULL.

// The trie of all stacks. It is not const because it caches symbol look-ups.
struct stacks *profile_stacks(const struct profile *profile);

// How a process came to have code in an object.
enum object_role {
	ROLE_MAPPED, // A mapping record names it.
	ROLE_KERNEL,
	ROLE_JIT, // It stands for all code that no mapped file accounts for.
};

struct object_use {
	struct object *object;
	enum object_role role;
	uint32_t process; // For the kernel, the first one of the run.
};

// Visits each use, so an object may come many times. The order is always the
// same.
void profile_each_object(const struct profile *profile,
			 void (*visit)(void *context, struct object_use use),
			 void *context);

// Adds notes about binaries that are missing or damaged, and about inputs that
// have no samples. Binaries are opened on demand, so call it after looking up
// names.
void profile_update_notes(struct profile *profile);

// NULL if it was not measured. Names match in any letter case.
const struct metric *profile_find_metric(const struct profile *profile,
					 const char *name);

// Whether a run has what the metric needs. Runs may differ in that.
bool profile_run_measured(const struct profile *profile, uint32_t run,
			  const struct metric *metric);

// Adds a copy of a formula metric, strings included, in place of any formula of
// that name. It takes over the context, also on failure.
struct error *profile_add_formula(struct profile *profile,
				  const struct metric *metric);

#endif
