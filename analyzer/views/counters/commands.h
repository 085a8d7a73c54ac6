// analyzer/views/counters/commands.h: reports of counter totals, and of the
// studies that are worked out from them.
#ifndef ERPROF_VIEWS_COUNTERS_COMMANDS_H
#define ERPROF_VIEWS_COUNTERS_COMMANDS_H

#include "analyzer/views/analysis.h"

// counts_view.c
command_fn command_counts, command_counts_by;

// study_view.c
command_fn command_cpu, command_study, command_formula;

// advice_view.c
command_fn command_advice;

#endif
