// collector/cli/studies.h: --study and --formula.
#ifndef ERPROF_COLLECT_STUDIES_H
#define ERPROF_COLLECT_STUDIES_H

#include "common/format/counts.h"
#include "hwctables/study/study.h"

struct options;

// Fills in the studies of the options from their words, and adds the events of
// those studies to the options' counters.
struct error *studies_choose(struct options *options);

// Keeps them in the manifest, so that a report needs no table to show them.
void studies_record(const struct study_list *studies, const char *directory);

// The tags of the counters that a study uses.
uint64_t study_tags(const struct study *study, const struct counter_list *list);

// Prints each study's value in a scope, on a line that starts with `prefix`.
void studies_print(const struct study_list *studies,
		   const struct counts *counts, struct counts_scope scope,
		   const char *prefix, int value_width, FILE *out);

#endif
