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
	bool is_part; // We are one rank of an MPI job.
	char *path; // Where we record: `whole_path`, or our rank's part of it.
	// The experiment's directory, once it is created, or -1. It is locked,
	// so that the -O of another `collect` leaves it alone.
	int fd;
};

// Chooses the name by -o, -O, -d and -g, and touches nothing.
struct error *destination_choose(const struct destination_request *request,
				 struct destination *ret);

// Makes the directory too, with a manifest that holds the command, the machine,
// the comments and the notes. Concurrent callers get different directories.
struct error *destination_create(const struct destination_request *request,
				 const char *descriptor,
				 struct destination *ret);

// For -g; does nothing without it.
struct error *destination_join_group(const struct destination *destination,
				     const struct destination_request *request);

// Adds the time of the end to the manifest, with the wait status and the CPU
// time of a program that we started. `usage` is NULL if we started none.
void destination_record_end(const struct destination *destination,
			    int wait_status, const struct rusage *usage);

// For when the program could not be started. Removes only what we created.
void destination_remove(const struct destination *destination);

void destination_deinit(struct destination *destination);

#endif
