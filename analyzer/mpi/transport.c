// The transport over MPI. A message is its size, and then its bytes in pieces.
#include "analyzer/mpi/transport.h"

#include <mpi.h>
#include <unistd.h>

#include "common/base/vector.h"

enum {
	MAX_PIECE_SIZE = 1 << 30, // MPI takes a size as an int.
	LONGEST_SLEEP_US = 2000,
};

static struct transport world;

static void send_message(unsigned to, struct bytes message)
{
	uint64_t size = message.size;
	MPI_Send(&size, 1, MPI_UINT64_T, (int)to, 0, MPI_COMM_WORLD);
	for (size_t at = 0; at < size; at += MAX_PIECE_SIZE)
		MPI_Send(message.data + at, (int)MIN(size - at, MAX_PIECE_SIZE),
			 MPI_BYTE, (int)to, 0, MPI_COMM_WORLD);
}

// Polls, with sleeps that grow longer. MPI_Recv() alone would busy-wait, and
// take a CPU from a rank that has work to do.
static void wait_for_message(unsigned from)
{
	for (unsigned sleep_us = 1;;
	     sleep_us = MIN(2 * sleep_us, LONGEST_SLEEP_US)) {
		int has_come;
		MPI_Iprobe((int)from, 0, MPI_COMM_WORLD, &has_come,
			   MPI_STATUS_IGNORE);
		if (has_come)
			return;
		usleep(sleep_us);
	}
}

static struct bytes receive_message(unsigned from)
{
	uint64_t size;
	wait_for_message(from);
	MPI_Recv(&size, 1, MPI_UINT64_T, (int)from, 0, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
	uint8_t *data = xmalloc(size);
	for (size_t at = 0; at < size; at += MAX_PIECE_SIZE)
		MPI_Recv(data + at, (int)MIN(size - at, MAX_PIECE_SIZE),
			 MPI_BYTE, (int)from, 0, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
	return (struct bytes){ data, size };
}

__attribute__((noreturn)) static void abort_job(struct error *err)
{
	MPI_Abort(MPI_COMM_WORLD,
		  error_report("analyze-mpi",
			       error_wrap(err, "rank %u", world.rank)));
	exit(EXIT_FAILURE);
}

const struct transport *transport_start(int *argc, char ***argv)
{
	int threading, rank, size;
	MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &threading);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	world = (struct transport){ .rank = rank,
				    .rank_count = size,
				    .send = send_message,
				    .receive = receive_message,
				    .abort_job = abort_job };
	return &world;
}

void transport_stop(void)
{
	MPI_Finalize();
}
