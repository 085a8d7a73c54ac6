#include "analyzer/query/events.h"

#include "analyzer/query/selection_state.h"
#include "common/base/activity.h"

struct event_filter {
	struct query *query;
	event_visitor *visit;
	void *context;
};

static void visit_if_selected(void *context, const struct event *event)
{
	const struct event_filter *filter = context;
	// An interruption can stop a stack test halfway, and the selection's
	// answer is then wrong. So the check for one comes second.
	if (selection_accepts(filter->query, event) && !activity_must_stop())
		filter->visit(filter->context, event);
}

void query_each_event(struct query *query, event_visitor *visit, void *context)
{
	if (selection_has_criteria(query->selection))
		profile_each_event(
			query->profile, visit_if_selected,
			&(struct event_filter){ query, visit, context });
	else
		profile_each_event(query->profile, visit, context);
}
