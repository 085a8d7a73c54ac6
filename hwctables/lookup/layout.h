// hwctables/lookup/layout.h: where an event's fields lie in perf_event_attr.
#ifndef ERPROF_EVENT_LAYOUT_H
#define ERPROF_EVENT_LAYOUT_H

#include <stdint.h>

#include "hwctables/lookup/problem.h"

enum {
	CONFIG_WORDS = 3 // config, config1 and config2.
};

struct event_field {
	const char *name;
	unsigned word;
	uint64_t mask; // A value's bits fill these, from the lowest.
};

struct event_layout {
	const char *name;
	const struct event_field *fields; // Ends with a NULL name.
};

extern const struct event_layout layout_intel, layout_amd, layout_arm,
	layout_raw;

const struct event_layout *layout_find(const char *name);
const struct event_layout *layout_of_cpu(const char *id);

// Every layout also has the whole words, `config` to `config2`.
const struct event_field *layout_field(const struct event_layout *layout,
				       const char *name);

// The same, with a message that suggests a name.
bool layout_set(const struct event_layout *layout, const char *name,
		uint64_t value, uint64_t config[CONFIG_WORDS],
		struct problem *problem);

bool field_set(const struct event_field *field, uint64_t value,
	       uint64_t config[CONFIG_WORDS], struct problem *problem);
uint64_t field_get(const struct event_field *field,
		   const uint64_t config[CONFIG_WORDS]);

// Cuts "name=value" at the sign. A bare name has the value 1.
bool parse_term(char *term, uint64_t *value_ret, struct problem *problem);

#endif
