// analyzer/input/perf/perf_data.h: the recordings of Linux perf.
#ifndef ERPROF_PERF_DATA_H
#define ERPROF_PERF_DATA_H

#include "analyzer/input/experiment.h"

extern const struct experiment_format perf_data_format;

#endif
