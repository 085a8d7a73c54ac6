// collector/store/mpi_rank.h: our place in a parallel job, from the
// environment.
#ifndef ERPROF_MPI_RANK_H
#define ERPROF_MPI_RANK_H

#include <stdbool.h>
#include <stdint.h>

struct mpi_rank {
	uint64_t rank, rank_count;
	// The same for all ranks. It differs from an earlier job's as far as
	// the launcher lets it; MPICH's tells only the number of ranks.
	char job[16];
};

// False unless a launcher started us as a rank.
bool mpi_rank_read(struct mpi_rank *ret);

#endif
