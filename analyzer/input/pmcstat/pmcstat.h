// analyzer/input/pmcstat/pmcstat.h: the counts that FreeBSD's pmcstat prints.
#ifndef ERPROF_PMCSTAT_H
#define ERPROF_PMCSTAT_H

#include "analyzer/input/experiment.h"

extern const struct experiment_format pmcstat_format;

#endif
