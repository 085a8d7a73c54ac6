// collector/store/mpi_rank.h: our place in a parallel job, from the
// environment.
#ifndef ERPROF_MPI_RANK_H
#define ERPROF_MPI_RANK_H

#include <stdbool.h>
#include <stdint.h>

struct mpi_rank {
	uint64_t rank;
	uint64_t rank_count; // 0 if the launcher does not tell it.
	// An id that is the same for all ranks. It differs from an earlier
	// job's only if the launcher's variables do; under MPICH it depends
	// only on the number of ranks.
	char job[16];
};

// False unless a launcher started us as a rank.
bool mpi_rank_read(struct mpi_rank *ret);

#endif
