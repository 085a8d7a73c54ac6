// common/safe/recording/meta.h: the records that describe processes, not
// samples.
//
// Fields are stored in the order declared here: integers as varints, strings
// and bytes behind their length. Add fields only at the end; one that a record
// lacks reads as zero or empty. Records of different chunks are in no order:
// go by `time_ns`. Async-signal-safe.
#ifndef ERPROF_META_H
#define ERPROF_META_H

#include "common/safe/process_identity.h"
#include "common/safe/reader.h"
#include "common/safe/recording/layout.h"
#include "common/safe/writer.h"

enum image_origin {
	IMAGE_EXECUTED,
	IMAGE_FORKED,
	IMAGE_ATTACHED,
	// What the off-CPU watcher saw of the process with this pid.
	IMAGE_WATCHED,
};

// One process from its fork or exec to its exit or next exec. Each image has
// its own mapping records; a forked one inherits none.
struct image_record {
	uint64_t time_ns;
	uint64_t pid, parent_pid;
	uint64_t origin; // enum image_origin.
	uint64_t arch; // enum arch.
	uint64_t signature_mask; // Clear these bits of a return address.
	const char *path; // Of the executable.
	struct bytes arguments; // Each ends with a NUL; a long list is cut.
	struct process_identity identity;
};

enum mapping_flags {
	// Our own code, whose frames are left out of stacks.
	MAPPING_COLLECTOR = 1 << 0,
};

// Executable memory of an object. An address belongs to the latest mapping that
// covers it and is not later than the sample. Mappings may be repeated.
struct mapping_record {
	uint64_t time_ns;
	uint64_t start, size;
	uint64_t file_offset; // Of `start`.
	uint64_t flags;
	const char *path; // "[vdso]" for the vDSO.
	struct bytes build_id; // May be empty.
	uint64_t file_size,
		file_mtime_ns; // Tell files without a build-id apart.
	// The whole object, if it has no file. One copy in an experiment serves
	// every mapping of that build-id.
	struct bytes contents;
};

enum thread_flags {
	THREAD_ENDED = 1 << 0,
	THREAD_TIMER_ONLY = 1 << 1, // User time comes from the coarser timer.
	THREAD_PERIOD_WIDENED = 1 << 2, // To bound the cost of sampling.
};

// Repeated as a thread runs; the latest one holds. A thread that has samples
// may have none.
struct thread_record {
	uint64_t time_ns;
	uint64_t tid;
	uint64_t start_time_ns;
	uint64_t cpu_ns; // Since `start_time_ns`.
	uint64_t flags;
	const char *name;
};

enum usage_reason {
	USAGE_START, // Sampling begins; what came before is unsampled.
	USAGE_PROGRESS, // Only so that a killed process has a recent total.
	USAGE_PERIODIC, // collect -S.
	USAGE_MANUAL, // collect -l, or collector_sample().
	USAGE_SWITCH, // Paused or resumed.
	USAGE_END, // An exit or exec; the exec may fail, and records follow.
};

// Where the user and system time of a usage record came from.
enum time_source {
	TIME_SOURCE_UNSTATED, // Formats 1.0 and 1.1 did not store it.
	TIME_SOURCE_GETRUSAGE, // The process asked the kernel itself.
	TIME_SOURCE_CPU_CLOCK, // collect read the process's CPU-time clock.
	// The kernel could not be asked. The times are the previous reading, or
	// zero, plus the weights of any samples since then.
	TIME_SOURCE_ESTIMATE,
};

// getrusage() of the process, so the values go on growing across exec.
// A sleeping process writes no record when the window of -t opens. So a reader
// must know whether the window alone keeps recording off.
enum pause_cause {
	PAUSE_NONE = 0,
	PAUSE_OTHER = 1,
	PAUSE_WINDOW_ONLY = 2,
};

struct usage_record {
	uint64_t time_ns;
	uint64_t reason; // enum usage_reason.
	// enum pause_cause, from now on. Time while paused is in no total.
	uint64_t paused;
	uint64_t user_ns, system_ns;
	uint64_t max_rss_kb, minor_faults, major_faults;
	uint64_t voluntary_switches, involuntary_switches;
	uint64_t input_blocks, output_blocks;
	const char *label;
	uint64_t time_source; // enum time_source.
};

// The exact count of one counter in one thread, while not paused; or, with a
// `tid` of 0, in all the processes of the recording. Repeated; the latest one
// holds. A counter without any such record was never opened. Counts and sample
// weights are raw: readers scale them by enabled_ns / running_ns.
struct counter_record {
	uint64_t time_ns;
	uint64_t tid;
	uint64_t tag; // As in the descriptor.
	uint64_t count, enabled_ns, running_ns;
};

// Like a note in the manifest, from a process that could not write there.
struct note_record {
	uint64_t time_ns;
	const char *text;
};

struct meta_record {
	enum record_type type;
	union {
		struct image_record image;
		struct mapping_record mapping;
		struct thread_record thread;
		struct usage_record usage;
		struct counter_record counter;
		struct note_record note;
	};
};

// Writes the type and the fields. A NULL string is stored as an empty one.
void meta_encode(const struct meta_record *record, struct writer *out);

enum meta_status {
	META_OK,
	META_UNKNOWN_TYPE,
	META_DAMAGED
};

// Strings and bytes in `ret` are borrowed from `record`.
enum meta_status meta_decode(struct bytes record, struct meta_record *ret);

#endif
