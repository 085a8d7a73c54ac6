// collector/engine/target/stack.h: from the kernel's copy of a stack to a
// sample's.
#ifndef ERPROF_TARGET_STACK_H
#define ERPROF_TARGET_STACK_H

#include <sys/types.h>

#include "common/perf/kernel_sample.h"
#include "common/safe/recording/sample_encoder.h"

// Sets the frames, registers, segments and flags of `sample`, which borrows
// from `taken`. False if there is nothing to charge the sample to.
bool stack_describe(const struct kernel_sample *taken,
		    const struct word_filter *filter, bool is_go,
		    struct sample *sample);

// The addresses at which the copies of one thread's stack have stopped short.
struct stack_holes {
	uint64_t ends[32];
	size_t count;
};

// The kernel's copy stops at a page that the thread has never touched, as in a
// large array on its stack. This reads such pages, which maps the kernel's page
// of zeros there, so that later copies go on past them.
void stack_fill_holes(pid_t tid, const struct kernel_sample *taken,
		      struct stack_holes *holes);

#endif
