// analyzer/compare/comparison.h: how the inputs of a profile differ, and
// whether that is more than chance.
//
// Each input is a side, and side 0 is the base. A side with several experiments
// has their mean. doc/user/comparing.md has the method.
#ifndef ERPROF_COMPARISON_H
#define ERPROF_COMPARISON_H

#include "analyzer/query/hot_path.h"

// What is compared, and what indexes it.
enum quantity {
	QUANTITY_EXCLUSIVE, // By site.
	QUANTITY_INCLUSIVE, // By site.
	QUANTITY_PATH, // By node: what ends at it or below.
	QUANTITY_CALL, // By call.
	QUANTITY_COUNT
};

// A line of a site's panel (callers.h).
struct call_edge {
	uint32_t site, neighbour;
	bool is_caller; // The neighbour calls the site.
};

struct comparison_options {
	enum granularity granularity; // Up to PER_LINE.
	const struct metric *metric; // The one that is judged.
	bool with_calls;
	// By what share two identical runs may differ; negative for the
	// metric's default.
	double noise;
};

// The rows of one quantity, with the mean amounts of each side.
struct series {
	VECTOR(struct amount) amounts; // By index, side and slot.
	// By index and side: the sum of the trials' squared deviations from
	// their mean.
	VECTOR(double) deviations;
	size_t count;
	double critical_z; // It allows for the number of rows.
};

// By what share the program as a whole moved: `up` is used to judge a rise, and
// `down` a fall. Each is negative if the program moved the other way.
struct drift {
	double up, down;
};

struct comparison {
	struct query *query;
	struct comparison_options options;
	struct call_tree *tree; // Read only its sites and nodes.
	VECTOR(struct call_edge) calls;
	size_t side_count;
	size_t *trial_counts; // By side.
	struct drift *drifts; // By side.
	// By side: see trials_unlike_ending(). No change of a side that has one
	// is judged.
	char **unlike_endings;
	struct series series[QUANTITY_COUNT];
};

// Fails if the profile has too few or too many inputs to compare.
struct error *comparison_check_inputs(const struct profile *profile);

struct error *comparison_create(struct query *query,
				struct comparison_options options,
				struct comparison **ret);
void comparison_destroy(struct comparison *comparison); // Accepts NULL.

// In the metric's unit; NAN if the side did not measure it.
double comparison_value(const struct comparison *comparison,
			const struct metric *metric, enum quantity quantity,
			size_t index, size_t side);

// A side against the base. What cannot be known is NAN.
struct verdict {
	double base, value, delta;
	double base_error, value_error; // One standard deviation, of sampling.
	double threshold; // The largest delta that noise would explain.
	bool significant;
};

struct verdict comparison_judge(const struct comparison *comparison,
				enum quantity quantity, size_t index,
				size_t side);

// The deepest path, with recursion folded, that has more than half of the
// change of the total; empty if the change is spread out. Read only its sites.
struct hot_path comparison_explain(const struct comparison *comparison,
				   size_t side);

#endif
