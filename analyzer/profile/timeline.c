#include "analyzer/profile/timeline.h"

#include "analyzer/profile/event.h"
#include "analyzer/profile/internal.h"

// A sample whose stack a wait without one may borrow.
struct lender {
	uint32_t thread, kind;
	uint64_t time_ns;
	uint32_t stack;
	// These two are for a CPU sample.
	size_t sample;
	uint64_t cpu_ns;
};

DEFINE_VECTOR(lender_list, struct lender);

enum {
	KIND_ON_CPU,
	// A sleep may borrow from one that is this many kinds away.
	MAX_KIND_DISTANCE = 2,
};

// Sleeps are of one kind if their lengths have the same power of 4. A
// preemption has the kind of a CPU sample.
static uint32_t kind_of(const struct recorded_wait *wait)
{
	return wait->sleep_ns ? 1 + (63 - __builtin_clzll(wait->sleep_ns)) / 2
			      : KIND_ON_CPU;
}

static int compare_lenders(const void *left, const void *right)
{
	const struct lender *a = left, *b = right;
	return COMPARE(a->thread, b->thread)
		       ?: COMPARE(a->kind, b->kind)
		       ?: COMPARE(a->time_ns, b->time_ns)
		       ?: COMPARE(a->sample, b->sample);
}

static int compare_waits(const void *left, const void *right)
{
	const struct recorded_wait *a = left, *b = right;
	return COMPARE(a->thread, b->thread)
		       ?: COMPARE(a->span.start_ns, b->span.start_ns)
		       ?: COMPARE(a->sleep_ns, b->sleep_ns);
}

// Between two points of a curve the thread ran at an even rate, and after the
// last one it ran all the time.
static struct curve_point last_point(const struct run_curve *curve)
{
	return curve->points.items[curve->points.count - 1];
}

static uint64_t interpolate(uint64_t part, uint64_t whole, uint64_t value)
{
	return whole ? (unsigned __int128)value * part / whole : 0;
}

uint64_t timeline_running_ns(const struct timeline *timeline, uint32_t thread,
			     uint64_t time_ns)
{
	const struct run_curve *curve = &timeline->curves.items[thread];
	const struct curve_point *points = curve->points.items;
	size_t next = PARTITION_POINT(i, 1, curve->points.count,
				      points[i].time_ns <= time_ns);
	struct curve_point from = points[next - 1];
	if (next == curve->points.count)
		return from.running_ns + (time_ns - from.time_ns);
	return from.running_ns +
	       interpolate(time_ns - from.time_ns,
			   points[next].time_ns - from.time_ns,
			   points[next].running_ns - from.running_ns);
}

// The inverse: the first time by which the thread had run for so long.
static uint64_t time_at(const struct run_curve *curve, uint64_t running_ns)
{
	const struct curve_point *points = curve->points.items;
	size_t next = PARTITION_POINT(i, 1, curve->points.count,
				      points[i].running_ns < running_ns);
	struct curve_point from = points[next - 1];
	if (next == curve->points.count)
		return from.time_ns + (running_ns - from.running_ns);
	return from.time_ns +
	       interpolate(running_ns - from.running_ns,
			   points[next].running_ns - from.running_ns,
			   points[next].time_ns - from.time_ns);
}

// Waits come in order. Several that were added up from short ones share a span.
static void add_to_curve(struct run_curve *curve,
			 const struct recorded_wait *wait)
{
	struct curve_point last = last_point(curve);
	uint64_t waited_ns = wait->blocked_ns + wait->runnable_ns;
	if (wait->span.end_ns <= last.time_ns) {
		struct curve_point *end =
			&curve->points.items[curve->points.count - 1];
		if (curve->points.count > 1)
			end->running_ns =
				MAX(excess(end->running_ns, waited_ns),
				    end[-1].running_ns);
		return;
	}
	if (wait->span.start_ns > last.time_ns) {
		last.running_ns += wait->span.start_ns - last.time_ns;
		last.time_ns = wait->span.start_ns;
		vector_push(&curve->points, last);
	}
	last.running_ns += excess(wait->span.end_ns - last.time_ns, waited_ns);
	last.time_ns = wait->span.end_ns;
	vector_push(&curve->points, last);
}

// Returns the thread's lender of this kind that is nearest to the wait, or
// NULL. Distance is measured in running time, since waiting does not move a
// thread on in its code.
static const struct lender *nearest_lender(const struct timeline *timeline,
					   const struct lender_list *lenders,
					   const struct recorded_wait *wait,
					   uint32_t kind)
{
	struct lender key = { wait->thread, kind,
			      .time_ns = wait->span.end_ns };
	size_t next =
		PARTITION_POINT(i, 0, lenders->count,
				compare_lenders(&lenders->items[i], &key) < 0);
	uint64_t here_ns =
		timeline_running_ns(timeline, key.thread, key.time_ns);
	const struct lender *best = NULL;
	uint64_t best_ns = UINT64_MAX;
	for (size_t i = excess(next, 1); i <= next && i < lenders->count; i++) {
		const struct lender *lender = &lenders->items[i];
		if (lender->thread != key.thread || lender->kind != kind)
			continue;
		uint64_t there_ns = timeline_running_ns(timeline, key.thread,
							lender->time_ns);
		uint64_t distance_ns =
			MAX(here_ns, there_ns) - MIN(here_ns, there_ns);
		if (distance_ns < best_ns) {
			best = lender;
			best_ns = distance_ns;
		}
	}
	return best;
}

// The kernel does not show the stack of a preempted thread, so the nearest CPU
// sample stands for it. A sleep that ended before a poll found it takes the
// stack of the nearest sleep that was found and was about as long. Polls find
// long sleeps more often than short ones, so without that condition the short
// ones would all go to the calls that sleep long.
static uint32_t borrow_stack(const struct timeline *timeline,
			     const struct lender_list *lenders,
			     const struct recorded_wait *wait)
{
	uint32_t kind = kind_of(wait);
	const struct lender *lender =
		nearest_lender(timeline, lenders, wait, kind);
	for (uint32_t distance = 1;
	     !lender && kind != KIND_ON_CPU && distance <= MAX_KIND_DISTANCE;
	     distance++) {
		if (kind > distance)
			lender = nearest_lender(timeline, lenders, wait,
						kind - distance);
		lender = lender
				 ?: nearest_lender(timeline, lenders, wait,
						   kind + distance);
	}
	return lender ? lender->stack : STACK_UNSAMPLED;
}

// Lays one thread's CPU samples, which are in order, into its running time.
// Each is centred on its own instant, and then moved as little as keeps it
// clear of its neighbours and within the thread's life.
static void lay_out(struct profile *profile, const struct lender *samples,
		    size_t count)
{
	struct timeline *timeline = &profile->data->timeline;
	uint32_t index = samples->thread;
	const struct thread *thread = &profile->threads.items[index];
	struct time_span *spans = timeline->sample_spans.items;
	uint64_t edge_ns =
		timeline_running_ns(timeline, index, thread->start_ns);
	uint64_t total_ns = 0;
	for (size_t i = 0; i < count; i++) {
		total_ns += samples[i].cpu_ns;
		uint64_t middle_ns = timeline_running_ns(timeline, index,
							 samples[i].time_ns);
		edge_ns =
			MAX(edge_ns, excess(middle_ns, samples[i].cpu_ns / 2)) +
			samples[i].cpu_ns;
		spans[samples[i].sample].end_ns = edge_ns;
	}
	// Samples can add up to a little more than the time that was free for
	// them. The rest then follows the thread's end.
	edge_ns = MAX(timeline_running_ns(timeline, index, thread->end_ns),
		      total_ns);
	const struct run_curve *curve = &timeline->curves.items[index];
	for (size_t i = count; i--;) {
		struct time_span *span = &spans[samples[i].sample];
		uint64_t end_ns = MIN(span->end_ns, edge_ns);
		edge_ns = excess(end_ns, samples[i].cpu_ns);
		span->end_ns = time_at(curve, end_ns);
		span->start_ns = MIN(time_at(curve, edge_ns), span->end_ns);
	}
}

struct cpu_search {
	struct timeline *timeline;
	struct lender_list *lenders;
	size_t sample_count;
};

// The logged samples are the first events, so counting numbers them.
static void add_cpu_lender(void *context, const struct event *event)
{
	struct cpu_search *search = context;
	uint64_t cpu_ns = event->amounts[SLOT_TOTAL_CPU].value;
	if (event->thread == INDEX_NONE)
		return;
	if (cpu_ns &&
	    search->timeline->curves.items[event->thread].points.count > 1)
		vector_push(search->lenders,
			    (struct lender){ event->thread, KIND_ON_CPU,
					     event->time_ns, event->stack,
					     search->sample_count, cpu_ns });
	search->sample_count++;
}

void timeline_build(struct profile *profile)
{
	struct timeline *timeline = &profile->data->timeline;
	if (!timeline->waits.count)
		return;
	vector_sort(&timeline->waits, compare_waits);
	while (timeline->curves.count < profile->threads.count) {
		struct run_curve curve = { 0 };
		vector_push(&curve.points, (struct curve_point){ 0 });
		vector_push(&timeline->curves, curve);
	}
	struct lender_list lenders = { 0 };
	vector_for_each(wait, &timeline->waits) {
		add_to_curve(&timeline->curves.items[wait->thread], wait);
		if (wait->stack != STACK_TRUNCATED)
			vector_push(&lenders,
				    (struct lender){ wait->thread,
						     MAX(kind_of(wait), 1),
						     wait->span.end_ns,
						     .stack = wait->stack });
	}
	struct cpu_search search = { timeline, &lenders, 0 };
	profile_each_event(profile, add_cpu_lender, &search);
	vector_sort(&lenders, compare_lenders);

	vector_for_each(wait, &timeline->waits)
		if (wait->stack == STACK_TRUNCATED)
			wait->stack = borrow_stack(timeline, &lenders, wait);
	while (timeline->sample_spans.count < search.sample_count)
		vector_push(&timeline->sample_spans, (struct time_span){ 0 });
	for (size_t first = 0, end; first < lenders.count; first = end) {
		const struct lender *items = lenders.items;
		end = PARTITION_POINT(i, first, lenders.count,
				      items[i].thread == items[first].thread &&
					      items[i].kind ==
						      items[first].kind);
		if (items[first].kind == KIND_ON_CPU)
			lay_out(profile, &items[first], end - first);
	}
	vector_deinit(&lenders);
}

void timeline_deinit(struct timeline *timeline)
{
	vector_for_each(curve, &timeline->curves)
		vector_deinit(&curve->points);
	vector_deinit(&timeline->curves);
	vector_deinit(&timeline->waits);
	vector_deinit(&timeline->sample_spans);
}
