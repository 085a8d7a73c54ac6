// collector/engine/target/stack.h: from the kernel's copy of a stack to a
// sample's.
#ifndef ERPROF_TARGET_STACK_H
#define ERPROF_TARGET_STACK_H

#include "common/perf/kernel_sample.h"
#include "common/safe/recording/sample_encoder.h"

// Sets the frames, registers, segments and flags of `sample`, which borrows
// from `taken`. False if there is nothing to charge the sample to.
bool stack_describe(const struct kernel_sample *taken,
		    const struct word_filter *filter, bool is_go,
		    struct sample *sample);

#endif
