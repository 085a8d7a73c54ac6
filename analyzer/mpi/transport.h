// analyzer/mpi/transport.h: messages between the ranks of a job.
#ifndef ERPROF_TRANSPORT_H
#define ERPROF_TRANSPORT_H

#include <stdlib.h>

#include "common/base/error.h"
#include "common/safe/reader.h"

// The messages from one rank to another arrive in the order of sending.
struct transport {
	unsigned rank, rank_count;
	void (*send)(unsigned to, struct bytes message);
	struct bytes (*receive)(unsigned from); // The caller frees it.
	// Reports the error and ends every rank, since the others would wait
	// for this one for ever.
	__attribute__((noreturn)) void (*abort_job)(struct error *err);
};

static inline void message_free(struct bytes *message)
{
	free((void *)message->data);
}

// Initialises MPI, and returns the transport over MPI_COMM_WORLD. Only the
// calling thread may use it.
const struct transport *transport_start(int *argc, char ***argv);
void transport_stop(void);

#endif
