// hwctables/lookup/pfm.h: libpfm4's names, as a last resort.
//
// The library is loaded when first needed, so that no other run pays for it.
#ifndef ERPROF_PFM_H
#define ERPROF_PFM_H

#include "hwctables/lookup/layout.h"

struct pfm_event {
	const char *name;
	const char *description;
	uint32_t type;
	uint64_t config[CONFIG_WORDS];
	bool precise;
	bool count_user, count_kernel; // Both false unless the name says.
};

// Sets all but the name, the description and `precise`.
bool pfm_encode(const char *name, struct pfm_event *ret);

// Calls `visit` for each event and unit mask of the CPU's core PMU. One that
// libpfm4 cannot encode has the type PERF_TYPE_MAX.
bool pfm_for_each(void (*visit)(void *context, const struct pfm_event *event),
		  void *context, struct problem *problem);

#endif
