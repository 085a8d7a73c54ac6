// common/safe/recording/manifest.h: the readable summary of an experiment.
//
// Lines of "key: value", only ever appended, each by one write, so that any
// process can add one. In a value, "\n" is a line feed and "\\" a backslash.
// A reader skips keys that it does not know. Async-signal-safe.
#ifndef ERPROF_MANIFEST_H
#define ERPROF_MANIFEST_H

#include <stdbool.h>
#include <stdint.h>

// Written at the start, by manifest_create().
#define MANIFEST_VERSION "erprof-experiment" // "MAJOR.MINOR"; the first line.
#define MANIFEST_WRITER "writer" // erprof's version.
#define MANIFEST_ARGUMENT "argument" // One for each word of the command.
#define MANIFEST_DIRECTORY "directory"
#define MANIFEST_HOST "host"
#define MANIFEST_KERNEL "kernel"
#define MANIFEST_ARCH "arch" // As uname -m has it.
#define MANIFEST_DESCRIPTOR "descriptor"
#define MANIFEST_START_NS "start_ns" // On the records' clock.
#define MANIFEST_START_DATE_NS "start_date_ns" // Since 1970.

// Optional.
#define MANIFEST_ENGINE "engine" // "preload" (the default), "ring" or "count".
#define MANIFEST_CPU_ID "cpu_id" // As hwctable names it.
#define MANIFEST_CPU_NAME "cpu_name"
#define MANIFEST_CPU_COUNT "cpu_count"
#define MANIFEST_PID "pid" // Of the first process.
#define MANIFEST_COMMENT "comment" // collect -C; repeated.
#define MANIFEST_STUDY "study" // "NAME=FORMULA [THRESHOLD]\nWHY"; repeated.
#define MANIFEST_NOTE "note" // Every report shows each distinct one; repeated.

// An MPI job's experiment has these two, the archived binaries, and no
// recording. Each rank's part is a whole experiment inside it.
#define MANIFEST_RANK_COUNT "ranks" // 0 if the launcher did not tell.
#define MANIFEST_JOB "job" // Tells one job from another.
#define MANIFEST_RANK "rank" // In a part.
#define PART_PREFIX "rank." // And the rank, to name a part.

// Written by `collect` once the program has ended.
#define MANIFEST_END_NS "end_ns"
#define MANIFEST_WAIT_STATUS "wait_status"
// With --repeat, the number of a run that ended unlike the first, from 1.
#define MANIFEST_UNLIKE_RUN "unlike_run"
// From wait4(): the program and the descendants that were waited for.
#define MANIFEST_USER_NS "user_ns"
#define MANIFEST_SYSTEM_NS "system_ns"

// These return 0 or a negative errno; -EEXIST if there is a manifest already.
int manifest_create(const char *directory, const char *descriptor,
		    char *const *arguments);
int manifest_append(const char *directory, const char *key, const char *value);
int manifest_append_number(const char *directory, const char *key,
			   uint64_t value);

// Splits and unescapes the next line of `*text` in place, and moves past it.
// Skips lines without a key, and a last line without its line feed.
bool manifest_next(char **text, const char **key_ret, const char **value_ret);

#endif
