// analyzer/query/ranges.h: lists of numbers and ranges, as users type them.
#ifndef ERPROF_RANGES_H
#define ERPROF_RANGES_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/base/vector.h"

// Both ends count.
struct range {
	int64_t low, high;
};

DEFINE_VECTOR(ranges, struct range);

// Both append to `ranges`, also some on failure.
struct error *ranges_parse(const char *text, struct ranges *ranges); // "1,3-5"

// "1.5-3,4-" in seconds, to nanoseconds; the end of a range is not in it.
struct error *ranges_parse_seconds(const char *text, struct ranges *ranges);

bool ranges_contain(const struct ranges *ranges, int64_t number);

#endif
