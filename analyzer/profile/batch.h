// analyzer/profile/batch.h: a batch of samples, unwound but not yet interned.
//
// Threads unwind batches side by side. The profile takes them in their order,
// so its indexes do not depend on which thread was faster.
#ifndef ERPROF_BATCH_H
#define ERPROF_BATCH_H

#include "analyzer/profile/code_map.h"

struct batch_sample {
	uint64_t time_ns, detail;
	uint32_t image, tid, cpu;
	// Its stack is the first `shared_frames` of the previous sample's, and
	// then the next `new_frames` of the batch.
	uint32_t shared_frames, new_frames;
	// Its weights are the next so many of the batch.
	uint8_t weight_count;
	bool complete, cut;
};

// In `mapping_flags`, beside those of enum mapping_flags.
#define FRAME_IN_KERNEL (1U << 31)

struct batch {
	VECTOR(struct batch_sample) samples;
	VECTOR(struct unwound_frame) frames; // Outermost first.
	VECTOR(struct sample_weight) weights;
	uint64_t damaged_bytes;
};

void batch_destroy(struct batch *batch); // Accepts NULL.

// What one thread keeps from batch to batch.
struct batch_worker *batch_worker_create(void);
void batch_worker_destroy(struct batch_worker *worker);

// Replaces the contents of `ret`. `maps` has the map of each image.
void batch_unwind(struct batch_worker *worker,
		  const struct experiment *experiment,
		  const struct code_map *maps, size_t index, struct batch *ret);

#endif
