// analyzer/query/selection_state.h: the settings of selection.h, applied.
#ifndef ERPROF_SELECTION_STATE_H
#define ERPROF_SELECTION_STATE_H

#include "analyzer/query/events.h"
#include "analyzer/query/selection.h"

struct selection *selection_create(const struct profile *profile);
void selection_destroy(struct selection *selection); // Accepts NULL.

bool selection_has_criteria(const struct selection *selection);
bool selection_accepts(struct query *query, const struct event *event);

// Adds the instants at which the selection may change its answer.
void selection_add_cuts(struct query *query, struct time_cuts *cuts);

bool selection_shows_inlines(const struct selection *selection);
enum object_display selection_display(const struct selection *selection,
				      const struct object *object);

#endif
