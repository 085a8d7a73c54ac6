// common/safe/descriptor/generic_event.h: the events that Linux names on every
// CPU.
//
// They are here, not in hwctables/, because a descriptor's 8-field form gives
// the preload library nothing but such a name.
#ifndef ERPROF_GENERIC_EVENT_H
#define ERPROF_GENERIC_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum event_modes {
	MODES_ANY, // User mode, unless more is asked for.
	MODES_USER, // By definition.
	MODES_KERNEL, // By definition.
	MODES_BOTH, // Raised inside the kernel, whoever caused it.
};

struct generic_event {
	const char *name;
	uint32_t type;
	uint32_t config;
	uint32_t period; // Suits 100 samples a second, to begin with.
	enum event_modes modes;
	const char *description;
};

struct generic_alias {
	const char *name;
	const char *event;
};

// Both end with a NULL name.
extern const struct generic_event generic_events[];
extern const struct generic_alias generic_aliases[];

// Looks `length` bytes up among names and aliases, in any letter case.
const struct generic_event *generic_event_find(const char *name, size_t length);

#endif
