#include "analyzer/query/events.h"

#include "analyzer/query/selection_state.h"
#include "analyzer/query/time_cuts.h"
#include "common/base/activity.h"

// A damaged experiment can claim a wait of centuries. What is left of an event
// after so many pieces is one piece.
enum {
	MAX_PIECES = 1 << 20
};

struct event_filter {
	struct query *query;
	event_visitor *visit;
	void *context;
	const struct time_cuts *cuts;
	// Whether the visitor gets each piece, or the sum of the selected ones.
	bool visits_pieces;
	bool *is_time; // For each slot.
	struct amount *piece, *sum;
};

static bool is_selected(const struct event_filter *filter,
			const struct event *event)
{
	// An interruption can stop a stack test halfway, and the selection's
	// answer is then wrong. So the check for one comes second.
	return selection_accepts(filter->query, event) && !activity_must_stop();
}

static void visit_if_selected(void *context, const struct event *event)
{
	const struct event_filter *filter = context;
	if (is_selected(filter, event))
		filter->visit(filter->context, event);
}

// Sets the amounts of the piece between two shares of an event. Times are
// divided. Calls and bytes belong to the last piece, in which the event ended.
static void cut_piece(const struct event_filter *filter,
		      const struct event *event, struct event_share from,
		      struct event_share to, bool is_last)
{
	for (size_t i = 0; i < filter->query->profile->slot_count; i++) {
		struct amount whole = event->amounts[i],
			      *piece = &filter->piece[i];
		*piece = is_last ? whole : (struct amount){ 0 };
		if (!filter->is_time[i] || !whole.value)
			continue;
		piece->value = event_share_of(to, whole.value) -
			       event_share_of(from, whole.value);
		piece->variance = whole.variance * (double)piece->value /
				  (double)whole.value;
	}
}

static void visit_pieces(void *context, const struct event *event)
{
	const struct event_filter *filter = context;
	if (!event->length_ns ||
	    time_cuts_next(filter->cuts, event_start_ns(event)) >
		    event->time_ns) {
		visit_if_selected(context, event);
		return;
	}
	const struct profile *profile = filter->query->profile;
	struct event piece = *event, sum = { 0 };
	piece.amounts = filter->piece;
	piece.uncut = event;
	memset(filter->sum, 0, profile->slot_count * sizeof(*filter->sum));
	struct event_share from = { 0, 1 };
	uint64_t start_ns = event_start_ns(event);
	for (size_t count = 1; start_ns <= event->time_ns; count++) {
		uint64_t end_ns = event->time_ns + 1;
		if (count < MAX_PIECES)
			end_ns = MIN(end_ns,
				     time_cuts_next(filter->cuts, start_ns));
		struct event_share to =
			event_share_before(profile, event, end_ns);
		bool is_last = end_ns > event->time_ns;
		// A CPU sample has nothing in a piece that is all waiting.
		bool is_empty = !is_last && to.part == from.part;
		cut_piece(filter, event, from, to, is_last);
		piece.time_ns = end_ns - 1;
		piece.length_ns = end_ns - start_ns;
		from = to;
		start_ns = end_ns;
		if (is_empty || !is_selected(filter, &piece))
			continue;
		if (filter->visits_pieces) {
			filter->visit(filter->context, &piece);
		} else {
			amounts_add(filter->sum, filter->piece,
				    profile->slot_count);
			sum = piece;
			sum.amounts = filter->sum;
		}
	}
	if (sum.amounts)
		filter->visit(filter->context, &sum);
}

void query_each_piece(struct query *query, struct time_cuts *cuts,
		      event_visitor *visit, void *context)
{
	const struct profile *profile = query->profile;
	struct event_filter filter = {
		query,
		visit,
		context,
		cuts,
		.visits_pieces = cuts->times.count || cuts->steps.count,
	};
	selection_add_cuts(query, cuts);
	if (!cuts->times.count && !cuts->steps.count) {
		if (selection_has_criteria(query->selection))
			profile_each_event(profile, visit_if_selected, &filter);
		else
			profile_each_event(profile, visit, context);
		return;
	}
	time_cuts_sort(cuts);
	filter.is_time = XCNEWVEC(bool, profile->slot_count);
	vector_for_each(metric, &profile->metrics)
		if ((*metric)->unit == UNIT_NS && !(*metric)->formula)
			filter.is_time[(*metric)->slot] = true;
	filter.piece = XCNEWVEC(struct amount, 2 * profile->slot_count);
	filter.sum = filter.piece + profile->slot_count;
	profile_each_event(profile, visit_pieces, &filter);
	free(filter.is_time);
	free(filter.piece);
}

void query_each_event(struct query *query, event_visitor *visit, void *context)
{
	AUTO(time_cuts_deinit) struct time_cuts cuts = { 0 };
	query_each_piece(query, &cuts, visit, context);
}
