// A run's time, divided at its resource samples and at its labels.
#include "analyzer/profile/internal.h"

static const char *label_of(const struct usage_record *usage)
{
	return usage->label ? usage->label : "";
}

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
				mark.label = string_table_intern(&data->labels,
								 usage->label);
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

void intervals_add_run(struct profile *profile, uint32_t run)
{
	struct run_data *data = &profile->data->runs.items[run];
	data->first_interval = profile->intervals.count;
	if (!data->process_count)
		return;
	for (uint32_t i = 0; i < data->process_count; i++)
		add_marks(profile, data->first_process + i);

	const struct usage_record *start = NULL, *last = NULL;
	vector_for_each(image,
			&profile->processes.items[data->first_process].images) {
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

uint32_t interval_at(const struct profile *profile, uint32_t run_index,
		     uint64_t time_ns)
{
	const struct run_data *run = &profile->data->runs.items[run_index];
	if (!run->interval_count)
		return 0;
	// The last one also takes what follows it.
	const struct interval *intervals =
		&profile->intervals.items[run->first_interval];
	return 1 + PARTITION_POINT(i, 0, run->interval_count - 1,
				   intervals[i].end_ns < time_ns);
}

uint32_t label_at(const struct profile *profile, uint32_t process,
		  uint64_t time_ns)
{
	const struct profile_data *data = profile->data;
	const struct process_data *owner = &data->processes.items[process];
	uint32_t run = profile->processes.items[process].run;
	if (!owner->marks.count)
		owner = &data->processes
				 .items[data->runs.items[run].first_process];
	size_t next = PARTITION_POINT(i, 0, owner->marks.count,
				      owner->marks.items[i].time_ns < time_ns);
	return next < owner->marks.count ? owner->marks.items[next].label
					 : INDEX_NONE;
}
