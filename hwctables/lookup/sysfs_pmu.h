// hwctables/lookup/sysfs_pmu.h: a PMU as the kernel describes it in sysfs.
#ifndef ERPROF_SYSFS_PMU_H
#define ERPROF_SYSFS_PMU_H

#include "hwctables/lookup/layout.h"

// `directory` is the PMU's own. Sets one term: a field of its `format`, or all
// the terms of one of its `events`. Other names are tried in `fallback`.
bool sysfs_pmu_set(const char *directory, const struct event_layout *fallback,
		   const char *name, uint64_t value,
		   uint64_t config[CONFIG_WORDS], struct problem *problem);

// Fails for a name that `events` lacks, and for an event that leaves a value
// to the user.
bool sysfs_pmu_event(const char *directory, const char *name,
		     uint64_t config[CONFIG_WORDS], struct problem *problem);

// An Arm core tells the kernel which of the codes below 64 it implements, and
// the kernel lists those. Returns a bit for each other one; 0 without a list.
uint64_t sysfs_pmu_unlisted_codes(const char *pmu);

#endif
