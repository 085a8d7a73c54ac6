// collector/store/destination.h: naming and making the experiment's directory.
#ifndef ERPROF_DESTINATION_H
#define ERPROF_DESTINATION_H

#include "collector/cli/options.h"
#include "collector/launch/launch.h"

struct destination {
	char *name; // As the user would type it.
	char *whole_path; // The same, made absolute.
	bool is_part; // We are one rank of an MPI job.
	char *path; // Where we record: the whole, or our part of it.
	int fd; // Once created. Locked, so that another -O leaves the
		// experiment alone.
};

// Chooses the name by -o, -O, -d and -g, and touches nothing.
struct error *destination_choose(const struct options *options,
				 struct destination *ret);

// Makes the directory too, with a manifest that holds the command, the machine,
// the comments and the notes. Concurrent callers get different directories.
struct error *destination_create(const struct options *options,
				 const char *descriptor,
				 struct destination *ret);

// For -g; does nothing without it.
struct error *destination_join_group(const struct destination *destination,
				     const struct options *options);

// Adds the time, and how a program that we started ended and what it used.
void destination_record_end(const struct destination *destination,
			    const struct launch *launch);

// For when the program could not be started. Removes only what we created.
void destination_remove(const struct destination *destination);

void destination_deinit(struct destination *destination);

#endif
