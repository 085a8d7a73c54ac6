// collector/store/destination.h: naming and making the experiment's directory.
#ifndef ERPROF_DESTINATION_H
#define ERPROF_DESTINATION_H

#include <sys/resource.h>
#include <sys/types.h>

#include "common/base/error.h"
#include "hwctables/study/study.h"

// Where the experiment is to go, and what its manifest says of the run. It
// borrows all that it points to.
struct destination_request {
	const char *experiment_name; // NULL for the next free one.
	bool replace;
	const char *parent_directory, *group_name; // Either may be NULL.

	char *const *command; // Ends with NULL.
	pid_t attach_pid; // If set, the command is read from this process.
	const char *const *comments;
	size_t comment_count;
	const struct study_list *studies;
};

struct destination {
	char *name; // As the user would type it.
	char *whole_path; // The absolute path of the whole experiment.
	bool replaces; // -O was given.
	bool is_part; // We are one rank of an MPI job.
	char *path; // Where we record: `whole_path`, or our rank's part of it.
	// The experiment's directory, once it is created, or -1. It is locked,
	// so that the -O of another `collect` leaves it alone.
	int fd;
	char *group; // The group file that we are to join, or NULL.

	// While -O's old experiment is kept, a thread waits to discard it.
	struct probation *probation;
};

// Chooses the name by -o, -O, -d and -g, and touches nothing.
struct error *destination_choose(const struct destination_request *request,
				 struct destination *ret);

// Makes the directory too, with a manifest that holds the command, the machine,
// the comments and the notes. Concurrent callers get different directories.
// It checks that the group of -g can be joined, but does not yet join it.
// After a failure, call destination_remove().
struct error *destination_create(const struct destination_request *request,
				 const char *descriptor,
				 struct destination *ret);

// Call this once the program's exec has succeeded, or the attach has. It joins
// the group of -g, and discards the experiment that -O replaces.
//
// If there is such an experiment, both wait for a second. A program may still
// fail to start after its exec, when the dynamic linker misses a library or
// "#!/usr/bin/env" misses the interpreter.
void destination_commit(struct destination *destination);

// Call this once the program has ended. If it ended within that second, with a
// status that means "could not be run", then the old experiment is restored and
// the result is false. Nothing more may be written then.
bool destination_confirm(struct destination *destination, int wait_status);

// Tells the user if the experiment was removed or moved during the run. Nothing
// more may be written then, since its name may belong to another experiment.
bool destination_is_gone(const struct destination *destination);

// Adds the time of the end to the manifest, with the wait status and the CPU
// time of a program that we started. `usage` is NULL if we started none.
void destination_record_end(const struct destination *destination,
			    int wait_status, const struct rusage *usage);

// For when the program could not be started. Removes only what we created, and
// restores what -O had set aside.
void destination_remove(const struct destination *destination);

void destination_deinit(struct destination *destination);

#endif
