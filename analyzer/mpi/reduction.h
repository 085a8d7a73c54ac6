// analyzer/mpi/reduction.h: loads one profile on all the ranks of a job.
//
// Every rank opens the same inputs, and unwinds its part of the batches into a
// trie of its own. The results are then merged in pairs, up a binomial tree: 1
// into 0 and 3 into 2, then 2 into 0, and so on. That keeps the batches in
// order, so rank 0 ends with exactly the profile that it would have loaded
// alone. The profiles of the other ranks get no samples.
#ifndef ERPROF_REDUCTION_H
#define ERPROF_REDUCTION_H

#include "analyzer/mpi/transport.h"
#include "analyzer/profile/distributor.h"

// Ranks compare these, to detect that they did not open the same inputs.
struct input_counts {
	uint64_t runs, processes, objects, batches;
};

// Pass `distributor` to profile_create(). The other fields are private.
struct reduction {
	struct distributor distributor; // First, so that it leads to the rest.
	const struct transport *transport;
	bool (*start_others)(void *context);
	void *context;

	// For the load that is under way.
	bool is_alone;
	struct input_counts inputs;
	VECTOR(struct bytes) packed_batches; // They wait to be sent.
};

// Rank 0 calls `start_others` once its inputs are open, to make the other ranks
// call profile_create() on them. If that returns false, rank 0 loads alone. The
// other ranks may pass NULL. A reduction serves any number of loads in turn,
// and holds no memory between them.
void reduction_init(struct reduction *reduction,
		    const struct transport *transport,
		    bool (*start_others)(void *context), void *context);

#endif
