// analyzer/query/study_metric.h: a study as a column of every report.
#ifndef ERPROF_STUDY_METRIC_H
#define ERPROF_STUDY_METRIC_H

#include "analyzer/query/query.h"
#include "hwctables/study/study.h"

// Adds a formula metric of the study's name. It gives NAN for a row whose value
// rests on too few samples. Fails if an event was not measured.
struct error *study_metric_add(struct query *query,
			       const struct catalog *catalog,
			       const struct study *study);

// The same without adding it. The metric borrows from `study`.
struct error *study_metric_init(struct query *query,
				const struct catalog *catalog,
				const struct study *study, struct metric *ret);
void study_metric_deinit(struct metric *metric);

// Why such a metric gives NAN for these amounts.
const char *study_metric_reason(const struct metric *metric,
				const struct amount *amounts);

#endif
