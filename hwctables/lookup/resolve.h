// hwctables/lookup/resolve.h: what one counter's name means on one CPU.
#ifndef ERPROF_RESOLVE_H
#define ERPROF_RESOLVE_H

#include "hwctables/lookup/catalog.h"

struct resolved {
	// One for each kind of core that can count it. Periods are those of
	// the rate `on`; tags and least times are left at zero.
	struct counter_entry entries[MAX_CORE_KINDS];
	size_t kinds[MAX_CORE_KINDS];
	size_t count;
	bool fixed_modes;
	bool is_unimplemented; // A table has it, but this machine does not.
	bool fixed_period; // By a `period=` term.
};

// `typed` is a name, rNNNN, a number or pmu/terms/, and then any of :modifiers,
// ~attribute=value and /register.
bool resolve_counter(const struct catalog *catalog, const char *typed,
		     struct resolved *ret, struct problem *problem);

// The same, except that an unimplemented event, which would open and read 0,
// becomes one that the kernel refuses.
bool resolve_to_open(const struct catalog *catalog, const char *typed,
		     struct resolved *ret, struct problem *problem);

// The length of the pmu/terms/ that starts `text`, or 0.
size_t pmu_form_length(const char *text);

#endif
