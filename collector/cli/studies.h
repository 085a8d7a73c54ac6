// collector/cli/studies.h: --study and --formula.
#ifndef ERPROF_COLLECT_STUDIES_H
#define ERPROF_COLLECT_STUDIES_H

#include "hwctables/study/study.h"

struct options;

// Fills in the studies of the options from their words, and adds the events of
// those studies to the options' counters.
struct error *studies_choose(struct options *options);

// The tags of the counters that a study uses.
uint64_t study_tags(const struct study *study, struct catalog *catalog,
		    const struct counter_list *list);

#endif
