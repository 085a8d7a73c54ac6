// analyzer/experiment/pmcstat.h: the counts that FreeBSD's pmcstat prints.
#ifndef ERPROF_PMCSTAT_H
#define ERPROF_PMCSTAT_H

#include "analyzer/experiment/experiment.h"

extern const struct experiment_format pmcstat_format;

#endif
