// Every rank does the same in even(); in uneven(), rank 2 does five times what
// the others do.
#include "burn.h"

#include <mpi.h>

FRAME static void even(void)
{
	BURN(60);
}

FRAME static void uneven(int rank)
{
	BURN(rank == 2 ? 200 : 40);
}

int main(int argc, char **argv)
{
	int rank, sum;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	even();
	uneven(rank);
	MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
	if (rank == 0)
		printf("%d\n", sum);
	MPI_Finalize();
	return 0;
}
