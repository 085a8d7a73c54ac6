// analyzer/views/counters/studies.h: loading the studies of an analysis, and
// the counter tables that they need.
#ifndef ERPROF_STUDIES_H
#define ERPROF_STUDIES_H

#include "analyzer/views/analysis.h"

// For a new profile: takes up the studies that `collect` recorded.
void analysis_load_studies(struct analysis *analysis);
void analysis_unload_studies(struct analysis *analysis);

// The tables of the CPU that -cpu named, or else of the one that was measured.
struct error *analysis_open_catalog(const struct analysis *analysis,
				    struct catalog **ret);

#endif
