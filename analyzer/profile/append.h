// analyzer/profile/append.h: how samples get into a profile while it loads.
//
// First put a sample's frames into profile_stacks(), then append the sample.
// Only the loader and a distributor (distributor.h) do this.
#ifndef ERPROF_APPEND_H
#define ERPROF_APPEND_H

#include "analyzer/profile/batch.h"
#include "analyzer/profile/profile.h"

// The object for a frame of the process that lies in no mapped file: the
// kernel, or else the process's JIT code. It is created on first use.
struct object *profile_unmapped_object(struct profile *profile,
				       uint32_t process, bool in_kernel);

// `stacks` has the trie node of each sample, so the batch's frames are not
// read.
void profile_append_batch(struct profile *profile, uint32_t run,
			  const struct batch *batch, const uint32_t *stacks);

#endif
