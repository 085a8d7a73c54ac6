// analyzer/query/time_cuts.h: the instants at which events that last are cut.
//
// A wait can lie partly inside a range of time. So wherever an answer depends
// on the time, the wait is cut into pieces for each of which it is the same.
#ifndef ERPROF_TIME_CUTS_H
#define ERPROF_TIME_CUTS_H

#include "analyzer/query/expression.h"

// All zeros is no cuts. A cut is the first instant of the later piece.
struct time_cuts {
	struct time_list times; // In any order until time_cuts_sort().
	struct time_list steps; // There is a cut at every multiple of each.
};

void time_cuts_deinit(struct time_cuts *cuts);

// Adds the cuts at which a property, or an expression, may change its value.
void time_cuts_add_property(struct time_cuts *cuts,
			    const struct profile *profile,
			    const struct property *property);
void time_cuts_add_expression(struct time_cuts *cuts, struct query *query,
			      const struct expression *expression);

void time_cuts_sort(struct time_cuts *cuts);

// The first cut after `time_ns`, or TIME_NONE.
uint64_t time_cuts_next(const struct time_cuts *cuts, uint64_t time_ns);

#endif
