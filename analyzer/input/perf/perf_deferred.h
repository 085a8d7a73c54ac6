// analyzer/input/perf/perf_deferred.h: user call chains that the kernel
// recorded apart from their samples.
//
// With 'perf record --call-graph fp,defer', a sample has only a cookie in place
// of its user frames. The kernel walks the user's stack once, as the thread
// returns to user mode, and writes the frames in a later record that has the
// same cookie. Several samples can share one chain.
#ifndef ERPROF_PERF_DEFERRED_H
#define ERPROF_PERF_DEFERRED_H

#include "common/base/index_map.h"
#include "common/base/vector.h"
#include "common/perf/kernel_sample.h"

// All zeros is empty.
struct deferred_chains {
	struct index_map start_by_cookie; // Indexes `words`.
	VECTOR(uint64_t) words; // Of each chain, its length and then its PCs.
};

void deferred_chains_deinit(struct deferred_chains *chains);

// Keeps a copy of a KERNEL_RECORD_DEFERRED_CHAIN. False if it is damaged.
bool deferred_chains_add(struct deferred_chains *chains,
			 const struct kernel_record *record);

// Empty if the chain is not in the file, as when perf lost its record.
struct pc_list deferred_chains_find(const struct deferred_chains *chains,
				    uint64_t cookie);

#endif
