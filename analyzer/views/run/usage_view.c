// -statistics and -sample_detail: resource use, as getrusage() told it.
#include <stddef.h>

#include "analyzer/views/run/commands.h"
#include "analyzer/views/run_facts.h"

static const struct resource {
	const char *key, *heading;
	size_t offset; // In struct usage_record.
	bool is_time;
} resources[] = {
#define AT(member) offsetof(struct usage_record, member)
	{ "user_seconds", "User CPU (sec.)", AT(user_ns), true },
	{ "system_seconds", "System CPU (sec.)", AT(system_ns), true },
	{ "minor_faults", "Minor Page Faults", AT(minor_faults), false },
	{ "major_faults", "Major Page Faults", AT(major_faults), false },
	{ "input_blocks", "Input blocks", AT(input_blocks), false },
	{ "output_blocks", "Output blocks", AT(output_blocks), false },
	{ "voluntary_switches", "Voluntary context switches",
	  AT(voluntary_switches), false },
	{ "involuntary_switches", "Involuntary context switches",
	  AT(involuntary_switches), false },
#undef AT
};

enum {
	COLUMN_NAME,
	COLUMN_EXPERIMENT,
	COLUMN_NUMBER,
	COLUMN_PROCESSES,
	COLUMN_START_LABEL,
	COLUMN_END_LABEL,
	COLUMN_START,
	COLUMN_END,
	COLUMN_DURATION,
	COLUMN_MAX_RSS,
	COLUMN_FIRST_RESOURCE,
};

static const struct column columns[] = {
	[COLUMN_NAME] = { .heading = "Name",
			  .audience = FOR_PEOPLE,
			  .is_name = true },
	[COLUMN_EXPERIMENT] = { "experiment", .audience = FOR_PROGRAMS },
	[COLUMN_NUMBER] = { "sample", .heading = "Sample Number" },
	[COLUMN_PROCESSES] = { "processes", .heading = "Processes" },
	[COLUMN_START_LABEL] = { "start_label", .heading = "Start Label" },
	[COLUMN_END_LABEL] = { "end_label", .heading = "End Label" },
	[COLUMN_START] = { "start_seconds", .heading = "Start Time (sec.)" },
	[COLUMN_END] = { "end_seconds", .heading = "End Time (sec.)" },
	[COLUMN_DURATION] = { "duration_seconds",
			      .heading = "Duration (sec.)" },
	[COLUMN_MAX_RSS] = { "max_rss_kb",
			     .heading = "Peak resident size (KB)" },
};

struct usage {
	uint64_t start_ns, end_ns, max_rss_kb;
	uint64_t used[ARRAY_SIZE(resources)];
};

static uint64_t reading(const struct usage_record *record, size_t offset)
{
	uint64_t value;
	memcpy(&value, (const char *)record + offset, sizeof(value));
	return value;
}

// Adds what was used between two readings, whose figures are running totals.
static void usage_add(struct usage *usage, const struct usage_record *start,
		      const struct usage_record *end)
{
	usage->max_rss_kb = MAX(usage->max_rss_kb, end->max_rss_kb);
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
		uint64_t before = reading(start, resources[i].offset);
		uint64_t after = reading(end, resources[i].offset);
		usage->used[i] += after - MIN(before, after);
	}
}

static struct cell *add_usage(struct report *report, const struct run *run,
			      const struct usage *usage)
{
	struct cell *cells = report_add_row(report, (struct row){ 0 });
	const char *path = run->experiment->path;
	cells[COLUMN_NAME] =
		cell_text(report_format(report, "Experiment: %s", path));
	cells[COLUMN_EXPERIMENT] = cell_text(path);
	cells[COLUMN_START] = cell_seconds(usage->start_ns);
	cells[COLUMN_END] = cell_seconds(usage->end_ns);
	cells[COLUMN_DURATION] = cell_seconds(
		usage->end_ns - MIN(usage->start_ns, usage->end_ns));
	cells[COLUMN_MAX_RSS] = cell_count(usage->max_rss_kb);
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		cells[COLUMN_FIRST_RESOURCE + i] =
			resources[i].is_time ? cell_seconds(usage->used[i])
					     : cell_count(usage->used[i]);
	return cells;
}

// Adds one row for a run. Each process contributes what it used between its
// first reading and its last, across any exec.
static void add_run_total(struct report *report, const struct profile *profile,
			  size_t index)
{
	const struct run *run = &profile->runs.items[index];
	struct usage usage = { .end_ns = run->duration_ns };
	size_t measured = 0;
	vector_for_each(process, &profile->processes) {
		if (process->run != index)
			continue;
		const struct usage_record *first = NULL, *last = NULL;
		vector_for_each(image, &process->images) {
			vector_for_each(record, &(*image)->usage) {
				first = first ? first : record;
				last = record;
			}
		}
		if (first != last) {
			usage_add(&usage, first, last);
			measured++;
		}
	}
	if (measured)
		add_usage(report, run, &usage)[COLUMN_PROCESSES] =
			cell_count(measured);
}

static void add_intervals(struct report *report, const struct profile *profile,
			  size_t index)
{
	vector_for_each(interval, &profile->intervals) {
		if (interval->run != index)
			continue;
		struct usage usage = { .start_ns = interval->start_ns,
				       .end_ns = interval->end_ns };
		usage_add(&usage, interval->start, interval->end);
		struct cell *cells =
			add_usage(report, &profile->runs.items[index], &usage);
		cells[COLUMN_NUMBER] = cell_count(interval->number);
		cells[COLUMN_START_LABEL] = cell_text(interval->start_label);
		cells[COLUMN_END_LABEL] = cell_text(interval->end_label);
	}
}

static struct error *print_usage(struct analysis *analysis, const char *id,
				 const char *name, const char *title,
				 void (*add)(struct report *,
					     const struct profile *, size_t))
{
	struct run_range range;
	struct error *err = parse_run_range(analysis, id, &range);
	if (err)
		return err;
	AUTO(report_deinit)
	struct report report = { .name = name, .layout = LAYOUT_RECORDS };
	report_add_line(&report, "%s", title);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		report_add_column(&report, columns[i]);
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		report_add_column(
			&report,
			(struct column){ resources[i].key,
					 .heading = resources[i].heading });
	for (size_t run = range.first; run < range.end; run++)
		add(&report, analysis->profile, run);
	if (!report.rows.count)
		return error_new("the experiment has no readings of resource "
				 "use; see header for what it has");
	return analysis_print(analysis, &report);
}

struct error *command_statistics(struct analysis *analysis, char **args)
{
	return print_usage(analysis, args[0], "statistics",
			   "Aggregated statistics for all processes, "
			   "whatever is selected",
			   add_run_total);
}

struct error *command_sample_detail(struct analysis *analysis, char **args)
{
	return print_usage(analysis, args[0], "sample_detail",
			   "Individual samples of the first process",
			   add_intervals);
}
