// hwctables/lookup/counters.h: from the arguments of -h to counter entries.
//
// In libhwclookup.la, which needs libc and libsafe.la alone.
#ifndef ERPROF_HWCTABLES_COUNTERS_H
#define ERPROF_HWCTABLES_COUNTERS_H

#include "common/safe/descriptor/descriptor.h"
#include "hwctables/lookup/problem.h"

// All the names that one CPU has. Not for two threads at once.
struct catalog;

// `cpu` is an id or a table's name, or NULL for this machine.
bool catalog_open(const char *cpu, struct catalog **ret,
		  struct problem *problem);
void catalog_close(struct catalog *catalog); // Accepts NULL.

static inline void catalog_cleanup(struct catalog **catalog) // For AUTO().
{
	catalog_close(*catalog);
}

// The CPU's id: "GenuineIntel-6-55-4", or an Arm MIDR.
const char *catalog_cpu(const struct catalog *catalog);

enum {
	MAX_NAMED_COUNTERS = 20 // By -h. Studies may add more.
};

// All zeros is an empty list. Entries are in the order of their tags, which run
// from 0; on a hybrid CPU a tag has an entry for each kind of core.
struct counter_list {
	struct counter_entry entries[MAX_COUNTER_ENTRIES];
	size_t entry_count;
	uint32_t tag_count;
	// A bit for each tag whose modes were typed, or are part of the event.
	// The others count user mode, and a caller may add the kernel.
	uint64_t fixed_modes;
	bool is_default; // Nothing but `-h auto`.

	// The caller sets these, before adding.
	uint32_t clock_period_us; // What the rate `auto` follows; 0 is `on`.
	bool keep_repeats; // Else a repeated name replaces the earlier one.
	bool has_studies; // Raises the limit to MAX_COUNTERS.
};

// Adds the argument of one -h. A failure is the user's mistake.
bool counter_list_add(struct counter_list *list, struct catalog *catalog,
		      const char *argument, struct problem *problem);

void counter_list_to_descriptor(const struct counter_list *list,
				struct descriptor *descriptor);

#endif
