// analyzer/compare/sampling_error.h: errors that allow for regular sampling.
//
// The variance in a `struct amount` assumes that samples fall at random. In
// fact they come at regular steps, so a function that runs for many periods on
// end is off only by what happens at its two ends. The successive-difference
// estimator sees that: each time that a thread enters or leaves a site (a
// function or line of the call tree), it adds half the square of the sample's
// weight to the site's variance.
#ifndef ERPROF_SAMPLING_ERROR_H
#define ERPROF_SAMPLING_ERROR_H

#include "analyzer/query/call_tree.h"

// Replaces the variances of one slot in the exclusive and inclusive amounts of
// a tree that was filled from the runs `first` up to `end`.
void refine_sampling_errors(struct call_tree *tree, struct query *query,
			    size_t slot, uint32_t first, uint32_t end);

#endif
