// hwctables/study/study_events.h: finding a study's events among those
// measured.
#ifndef ERPROF_STUDY_EVENTS_H
#define ERPROF_STUDY_EVENTS_H

#include "common/format/counts.h"
#include "hwctables/study/study.h"

struct measured_names {
	const struct catalog *catalog; // Of the CPU that measured them.
	const char *const *names;
	size_t count;
	bool from_pmcstat; // Its names differ from the vendor's.
};

// The index of the name that is `event`, or another name for it; -1 for none.
int measured_names_find(const struct measured_names *measured,
			const char *event);

// A study, tied to the counters of some counts.
struct counted_study {
	const struct study *study;
	const struct counts *counts;
	int counters[MAX_FORMULA_EVENTS]; // -1 for an event that is missing.
};

struct counted_study counted_study_bind(const struct study *study,
					const struct counts *counts,
					const struct catalog *catalog,
					bool from_pmcstat);

// The formula on the scope's sums. As formula_evaluate() for the rest.
double counted_study_value(const struct counted_study *bound,
			   struct counts_scope scope, const char **reason_ret);

#endif
