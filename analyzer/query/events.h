// analyzer/query/events.h: the selected samples, one by one.
#ifndef ERPROF_EVENTS_H
#define ERPROF_EVENTS_H

#include "analyzer/profile/event.h"
#include "analyzer/query/query.h"

struct time_cuts;

// Like profile_each_event(), for the events that pass the selection. An event
// that lies partly in the selected time has only that part of its amounts.
void query_each_event(struct query *query, event_visitor *visit, void *context);

// The same, for a visitor that tells times apart: events are visited in pieces,
// none of which crosses one of `cuts`. The selection's cuts are added to those.
void query_each_piece(struct query *query, struct time_cuts *cuts,
		      event_visitor *visit, void *context);

#endif
