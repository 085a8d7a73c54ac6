// collector/store/mpi_part.h: each rank's part of an MPI job's experiment.
//
// Ranks agree through mkdir() and rename() alone, which are atomic on shared
// file systems, where locks may not reach other hosts.
#ifndef ERPROF_MPI_PART_H
#define ERPROF_MPI_PART_H

#include "collector/store/mpi_rank.h"
#include "common/base/error.h"

struct mpi_part {
	struct mpi_rank rank;
	const char *descriptor; // These two are for the job's manifest.
	char *const *command;
	bool replace;
};

// Makes the job's experiment if no other rank has, and an empty part in it.
// `*path_ret` is NULL if something else has that name and is not replaced.
struct error *mpi_part_create(const struct mpi_part *part,
			      const char *whole_path, char **path_ret);

// For a rank whose program did not start, once it has removed its part. If no
// part is left, this removes the job's experiment, and restores the one that -O
// had set aside.
struct error *mpi_part_abandon(int whole_fd, const char *whole_path);

#endif
