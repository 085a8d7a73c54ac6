// analyzer/query/events.h: the selected samples, one by one.
#ifndef ERPROF_EVENTS_H
#define ERPROF_EVENTS_H

#include "analyzer/profile/event.h"
#include "analyzer/query/query.h"

// Like profile_each_event(), for the events that pass the selection.
void query_each_event(struct query *query, event_visitor *visit, void *context);

#endif
