// analyzer/views/metric_list.h: which metrics reports show, and sort by.
#ifndef ERPROF_METRIC_LIST_H
#define ERPROF_METRIC_LIST_H

#include "analyzer/views/view.h"

// The list in force, with the name in it; the caller frees it. Without
// -metrics, programs and `everything` get every metric.
struct metric_choices view_metrics(const struct view *view, bool everything);

struct metric_choice view_sort(const struct view *view);

// The sort metric if it adds up, else the first that does; NULL if none does.
const struct metric *view_weight_metric(const struct view *view);

// "Exclusive", or NULL for an aspect without a metric.
const char *aspect_flavor(enum aspect aspect);

// A new string, such as "Exclusive Total CPU Time".
char *metric_choice_title(struct metric_choice choice);

struct error *command_metrics(struct view *view, char **args);
struct error *command_sort(struct view *view, char **args);
struct error *command_metric_list(struct view *view, char **args);

#endif
