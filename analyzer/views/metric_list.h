// analyzer/views/metric_list.h: which metrics reports show, and sort by.
#ifndef ERPROF_METRIC_LIST_H
#define ERPROF_METRIC_LIST_H

#include "analyzer/views/analysis.h"

// The list in force, with the name in it; the caller frees it. Without
// -metrics, programs and `everything` get every metric.
struct metric_choices analysis_metrics(const struct analysis *analysis,
				       bool everything);

struct metric_choice analysis_sort(const struct analysis *analysis);

// The sort metric if it adds up, else the first that does; NULL if none does.
const struct metric *analysis_weight_metric(const struct analysis *analysis);

// A copy that sorts by the exclusive value of that metric, whatever the user
// chose. It shares all its memory with `analysis`, so only read from it.
struct analysis analysis_sorted_by_cost(const struct analysis *analysis);

// "Exclusive", or NULL for an aspect without a metric.
const char *aspect_flavor(enum aspect aspect);

// A new string, such as "Exclusive Total CPU Time".
char *metric_choice_title(struct metric_choice choice);

command_fn command_metrics, command_sort, command_metric_list;

#endif
