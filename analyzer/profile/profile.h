// analyzer/profile/profile.h: experiments, unwound once and added up.
//
// A profile holds what was recorded, and nothing that a user chooses. Reports
// read its samples through a query (analyzer/query/query.h).
#ifndef ERPROF_PROFILE_H
#define ERPROF_PROFILE_H

#include "analyzer/input/experiment.h"
#include "analyzer/profile/metric.h"
#include "common/base/index_map.h"

struct object_set;
struct team;

// One experiment in a profile.
struct run {
	struct experiment *experiment;
	// Which input it came from, from 0. A group file is one input of
	// several runs; inputs are the sides of a comparison.
	uint32_t input;
	uint64_t samples, complete_stacks;
	uint64_t duration_ns;
	bool has_cpu_time; // Whether the kernel's figures below are known.
	uint64_t user_ns, system_ns;
};

struct process {
	uint32_t run;
	uint32_t pid, parent_pid;
	const char *name; // The base name of the last program that it ran.
	VECTOR(const struct image *) images; // In order; one more each exec.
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

// To read only. Users know a run or a process by its index plus 1.
struct profile {
	VECTOR(char *) inputs; // Their paths.
	VECTOR(struct run) runs;
	VECTOR(struct process) processes; // By run, in order of starting.
	VECTOR(struct thread) threads;
	VECTOR(struct interval) intervals;
	// Only what was measured, the default sort metric first. They last as
	// long as the profile.
	VECTOR(struct metric *) metrics;
	size_t slot_count; // The length of every array of amounts.
	struct notes notes; // On data quality: every report shows them.
	struct object_set *objects; // Borrowed.

	struct profile_data *data; // Private to this folder.
};

struct profile_options {
	// Finds and caches the binaries, and must outlive the profile.
	struct object_set *objects;
	unsigned thread_count; // 0: one for each CPU.
	// Optional. Only the profile of its member 0 gets the samples.
	const struct team *team;
};

// Reads and unwinds everything. A path is an experiment, a group file, or
// another kind of input that experiment.h knows. To add or drop one, make a
// new profile.
struct error *profile_create(const char *const *paths, size_t path_count,
			     const struct profile_options *options,
			     struct profile **ret);
void profile_destroy(struct profile *profile); // Accepts NULL.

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
