// Divides a run's time into intervals, at its usage records, and finds the
// interval and the label of an event.
#include "analyzer/profile/event.h"
#include "analyzer/profile/internal.h"

static const char *label_of(const struct usage_record *usage)
{
	return usage->label ? usage->label : "";
}

// Lists the moments at which a process called collector_sample(), or got the
// signal of collect -l.
static void add_marks(struct profile *profile, uint32_t index)
{
	struct profile_data *data = profile->data;
	const struct process *process = &profile->processes.items[index];
	const struct run *run = &profile->runs.items[process->run];
	vector_for_each(image, &process->images) {
		vector_for_each(usage, &(*image)->usage) {
			if (usage->reason != USAGE_MANUAL)
				continue;
			struct mark mark = { time_in_run(run, usage->time_ns),
					     INDEX_NONE };
			if (*label_of(usage))
				mark.label = string_table_intern(
					&profile->labels, usage->label);
			vector_push(&data->processes.items[index].marks, mark);
		}
	}
}

static void add_interval(struct profile *profile, uint32_t run,
			 const struct usage_record *start,
			 const struct usage_record *end)
{
	const struct run *owner = &profile->runs.items[run];
	struct interval interval = {
		.run = run,
		.number = ++profile->data->runs.items[run].interval_count,
		.start_ns = time_in_run(owner, start->time_ns),
		.end_ns = time_in_run(owner, end->time_ns),
		.start_label = label_of(start),
		.end_label = label_of(end),
		.start = start,
		.end = end,
	};
	vector_push(&profile->intervals, interval);
}

// Intervals follow the usage records of the run's first process. A periodic or
// manual record ends one, and so does a pause or a resume. The last interval
// ends at the last record of any kind.
void intervals_add_run(struct profile *profile, uint32_t run)
{
	const struct run *owner = &profile->runs.items[run];
	profile->data->runs.items[run].first_interval =
		profile->intervals.count;
	if (!owner->process_count)
		return;
	for (uint32_t i = 0; i < owner->process_count; i++)
		add_marks(profile, owner->first_process + i);

	const struct usage_record *start = NULL, *last = NULL;
	vector_for_each(
		image, &profile->processes.items[owner->first_process].images) {
		vector_for_each(usage, &(*image)->usage) {
			last = usage;
			if (!start) {
				start = usage;
			} else if (usage->reason == USAGE_PERIODIC ||
				   usage->reason == USAGE_MANUAL ||
				   usage->reason == USAGE_SWITCH) {
				add_interval(profile, run, start, usage);
				start = usage;
			}
		}
	}
	if (last != start)
		add_interval(profile, run, start, last);
}

void profile_list_boundaries(const struct profile *profile,
			     struct time_list *times)
{
	vector_for_each(interval, &profile->intervals)
		vector_push(times, interval->end_ns + 1);
	vector_for_each(process, &profile->data->processes)
		vector_for_each(mark, &process->marks)
			vector_push(times, mark->time_ns + 1);
}

uint32_t event_interval(const struct profile *profile,
			const struct event *event)
{
	const struct run_data *run = &profile->data->runs.items[event->run];
	if (!run->interval_count || event->time_ns == TIME_NONE)
		return 0;
	// An event after the end of the last interval counts as part of it.
	const struct interval *intervals =
		&profile->intervals.items[run->first_interval];
	return 1 + PARTITION_POINT(i, 0, run->interval_count - 1,
				   intervals[i].end_ns < event->time_ns);
}

// A label names the time before it, so an event has the label of the next mark.
// A process that made no marks uses those of the run's first process.
uint32_t event_label(const struct profile *profile, const struct event *event)
{
	if (event->time_ns == TIME_NONE)
		return INDEX_NONE;
	const struct process_data *processes = profile->data->processes.items;
	const struct process_data *owner = &processes[event->process];
	if (!owner->marks.count)
		owner = &processes[profile->runs.items[event->run]
					   .first_process];
	size_t next =
		PARTITION_POINT(i, 0, owner->marks.count,
				owner->marks.items[i].time_ns < event->time_ns);
	return next < owner->marks.count ? owner->marks.items[next].label
					 : INDEX_NONE;
}
