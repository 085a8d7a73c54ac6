// analyzer/query/properties.h: what expressions can ask about an event.
#ifndef ERPROF_PROPERTIES_H
#define ERPROF_PROPERTIES_H

#include "analyzer/query/events.h"
#include "analyzer/query/selection.h"

// An event may lack a property: what is <unsampled> has no time or thread.
struct value {
	int64_t number;
	bool known;
};

static inline struct value known_value(int64_t number)
{
	return (struct value){ number, true };
}

#define UNKNOWN_VALUE ((struct value){ 0, false })

struct property {
	struct filter_name about;
	// NULL for the names that are not numbers.
	struct value (*of)(const struct profile *profile,
			   const struct event *event);
};

// In any letter case; NULL if there is none.
const struct property *property_find(const char *name);

#endif
