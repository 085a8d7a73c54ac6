// analyzer/profile/distributor.h: lets several processes load one profile.
//
// Each process opens the same inputs and unwinds a part of their batches. The
// loader knows no more than that: a distributor chooses the part and moves the
// results between processes. analyzer/mpi has one.
#ifndef ERPROF_DISTRIBUTOR_H
#define ERPROF_DISTRIBUTOR_H

#include "analyzer/profile/append.h"

// The batches of all runs are numbered in order. `end` is not in the range.
struct batch_range {
	uint64_t first, end;
};

// profile_create() calls these in this order.
struct distributor {
	// The inputs are open and nothing is unwound yet. Returns the batches
	// that this process is to unwind.
	struct batch_range (*begin)(struct distributor *self,
				    const struct profile *profile,
				    uint64_t batch_count);
	// Takes the place of profile_append_batch(), for each of those batches
	// in order. Calls come from any of the loader's threads, one at a time.
	void (*take_batch)(struct distributor *self, struct profile *profile,
			   uint32_t run, const struct batch *batch,
			   const uint32_t *stacks);
	// Exchanges the results, and appends what this process is to keep.
	void (*finish)(struct distributor *self, struct profile *profile);
};

#endif
