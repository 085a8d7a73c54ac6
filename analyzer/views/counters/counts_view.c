// -counts and -counts_by: the table of counts, laid out as a report.
#include "analyzer/views/counters/commands.h"

#include "analyzer/query/selection.h"
#include "analyzer/table/report.h"
#include "analyzer/views/run_facts.h"
#include "common/format/count_rows.h"

enum column_id {
	EXPERIMENT,
	CPU,
	RUN,
	START,
	END,
	SHOWN_VALUE,
	SPREAD,
	PER_SECOND,
	COUNTED,
	NAME,
	MODES,
	REMARK,
	VALUE,
	RAW,
	ENABLED,
	RUNNING,
	DEVIATION,
	UNIT,
	STATUS,
	COLUMN_COUNT
};

#define FOR_BOTH(name, title)                     \
	{                                         \
		.key = (name), .heading = (title) \
	}
#define SHOWN(title)                                                      \
	{                                                                 \
		.heading = (title), .audience = FOR_PEOPLE, .decimals = 1 \
	}
#define STORED(name)                                                       \
	{                                                                  \
		.key = (name), .heading = (name), .audience = FOR_PROGRAMS \
	}

static const struct column columns[COLUMN_COUNT] = {
	[EXPERIMENT] = FOR_BOTH("experiment", "Experiment"),
	[CPU] = FOR_BOTH("cpu", "CPU"),
	[RUN] = FOR_BOTH("run", "Run"),
	[START] = FOR_BOTH("start", "Start"),
	[END] = FOR_BOTH("end", "End"),
	[SHOWN_VALUE] = { .heading = "Value",
			  .audience = FOR_PEOPLE,
			  .decimals = 6 },
	[SPREAD] = SHOWN("+- %"),
	[PER_SECOND] = SHOWN("Per second"),
	[COUNTED] = SHOWN("Counted %"),
	[NAME] = FOR_BOTH("name", "Name"),
	[MODES] = FOR_BOTH("modes", "Modes"),
	[REMARK] = SHOWN("Remark"),
	[VALUE] = STORED("value"),
	[RAW] = STORED("raw"),
	[ENABLED] = STORED("enabled"),
	[RUNNING] = STORED("running"),
	[DEVIATION] = STORED("deviation"),
	[UNIT] = STORED("unit"),
	[STATUS] = STORED("status"),
};

struct table {
	struct report report;
	bool has_column[COLUMN_COUNT];
};

// A count that was not scaled is printed from the integer, since a double
// cannot hold every 64-bit number.
static struct cell cell_value(const struct count_row *row, struct cell raw)
{
	if (row->sum.value == (double)row->sum.raw)
		return raw;
	return !row->is_time && row->value < 0x1p63
		       ? cell_integer(llround(row->value))
		       : cell_real(row->value);
}

static void fill_measured(struct report *report, const struct count_row *row,
			  struct cell *cells)
{
	cells[RAW] = row->is_time ? cell_seconds(row->sum.raw)
				  : cell_count(row->sum.raw);
	cells[VALUE] = cell_value(row, cells[RAW]);
	cells[SHOWN_VALUE] = cells[VALUE];
	cells[DEVIATION] = cell_real(row->deviation);
	cells[SPREAD] = cell_real(row->spread_percent);
	if (!row->is_time)
		cells[PER_SECOND] = cell_real(row->per_second);
	if (row->sum.enabled_ns)
		cells[COUNTED] = cell_real(row->counted_percent);
	if (isfinite(row->ratio))
		cells[REMARK] = cell_text(report_format(
			report, "%s%.3f %s", row->is_time ? "seconds; " : "",
			row->ratio, row->ratio_name));
}

// The caller has filled in the cells that name the scope, such as the CPU.
static void add_row(struct table *table, const struct count_row *row,
		    struct cell *cells)
{
	struct report *report = &table->report;
	cells[NAME] = cell_text(row->name);
	cells[UNIT] = cell_text(row->is_time ? "seconds" : "events");
	cells[STATUS] = cell_text(row->absence ?: "counted");
	cells[MODES] = cells[SHOWN_VALUE] = cells[VALUE] = cells[RAW] =
		cells[ENABLED] = cells[RUNNING] = cells[DEVIATION] =
			cell_null();
	if (row->modes)
		cells[MODES] = cell_text(row->modes);
	// A count above zero with no enabled time comes from an input that does
	// not store the times, so they are unknown and not zero.
	if (row->sum.enabled_ns || (!row->absence && !row->sum.raw)) {
		cells[ENABLED] = cell_seconds(row->sum.enabled_ns);
		cells[RUNNING] = cell_seconds(row->sum.running_ns);
	}
	if (row->absence)
		cells[REMARK] =
			cell_text(report_format(report, "<%s>", row->absence));
	else
		fill_measured(report, row, cells);

	struct cell *next = report_add_row(report, (struct row){ 0 });
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		if (table->has_column[i])
			*next++ = cells[i];
}

static void add_scope(struct table *table, const struct experiment *experiment,
		      struct counts_scope scope)
{
	const struct counts *counts = &experiment->counts;
	struct cell labels[COLUMN_COUNT] = {
		[EXPERIMENT] = cell_text(experiment->path),
		[CPU] = cell_integer(scope.cpu),
		[RUN] = cell_integer(scope.run + 1),
	};
	if (scope.interval != COUNTS_ALL) {
		const struct counts_interval *interval =
			&counts->intervals.items[scope.interval];
		labels[RUN] = cell_integer(interval->run + 1);
		labels[START] = labels[END] = cell_null();
		if (interval->end_ns) {
			labels[START] = cell_seconds(interval->start_ns);
			labels[END] = cell_seconds(interval->end_ns);
		}
	}
	if (table->report.rows.count)
		report_add_row(&table->report, (struct row){ .kind = ROW_GAP });
	struct count_rows rows = count_rows_make(counts, scope);
	vector_for_each(row, &rows.rows) {
		struct cell cells[COLUMN_COUNT];
		memcpy(cells, labels, sizeof(cells));
		add_row(table, row, cells);
	}
	count_rows_deinit(&rows);
}

static struct error *add_experiment(struct table *table,
				    const struct experiment *experiment,
				    enum count_split split)
{
	const struct counts *counts = &experiment->counts;
	if (!counts->counters.count)
		return error_new("%s has no exact counts; record with "
				 "'collect --count -o NAME.er' or 'collect -h'",
				 experiment->path);
	struct scope_list scopes = count_rows_split(counts, split);
	if (split == SPLIT_CPU && !scopes.count)
		return error_new("%s has no counts by CPU; record with "
				 "'collect --count --per-cpu'",
				 experiment->path);
	vector_for_each(scope, &scopes)
		add_scope(table, experiment, *scope);
	vector_deinit(&scopes);
	return NULL;
}

static void add_summary(struct report *report,
			const struct experiment *experiment, bool is_alone)
{
	struct count_rows whole =
		count_rows_make(&experiment->counts, COUNTS_EVERYTHING);
	count_rows_deinit(&whole);
	double seconds = whole.elapsed_s;
	AUTO_FREE char *command = experiment_command(experiment);
	const char *runs = whole.run_count == 1
				   ? ""
				   : report_format(report, ", mean of %u runs",
						   whole.run_count);
	const char *time =
		isnan(seconds)
			? ""
			: report_format(report, ": %.6f s elapsed", seconds);
	report_add_line(report, "Counts of %s%s%s",
			*command ? command : experiment->path, runs, time);
	if (is_alone) {
		report_add_field(report, "runs", cell_integer(whole.run_count));
		report_add_field(report, "elapsed", cell_real(seconds));
	}
}

static void add_columns(struct table *table, const struct profile *profile,
			enum count_split split)
{
	bool is_repeated = false;
	vector_for_each(run, &profile->runs)
		is_repeated |= counts_run_count(&run->experiment->counts) > 1;
	bool *has = table->has_column;
	memset(has, true, sizeof(table->has_column));
	has[EXPERIMENT] = profile->runs.count > 1;
	has[CPU] = split == SPLIT_CPU;
	has[START] = has[END] = split == SPLIT_INTERVAL;
	has[RUN] = split == SPLIT_RUN || (has[START] && is_repeated);
	has[SPREAD] = has[DEVIATION] = is_repeated && !has[RUN];
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		if (has[i])
			report_add_column(&table->report, columns[i]);
}

static struct error *show(struct analysis *analysis, enum count_split split)
{
	const struct profile *profile = analysis->profile;
	struct table table = { .report = { .name = split ? "counts_by"
							 : "counts",
					   .layout = LAYOUT_LIST } };
	add_columns(&table, profile, split);
	struct error *err = NULL;
	struct run_range runs = query_runs(analysis->query);
	for (size_t i = runs.first; !err && i < runs.end; i++) {
		const struct experiment *experiment =
			profile->runs.items[i].experiment;
		add_summary(&table.report, experiment,
			    runs.end - runs.first == 1);
		err = add_experiment(&table, experiment, split);
	}
	add_ending_lines(&table.report, profile, runs);
	add_ending_field(&table.report, profile, runs);
	if (!err)
		err = analysis_print(analysis, &table.report);
	report_deinit(&table.report);
	return err;
}

struct error *command_counts(struct analysis *analysis, UNUSED char **args)
{
	return show(analysis, SPLIT_NONE);
}

struct error *command_counts_by(struct analysis *analysis, char **args)
{
	static const char *const words[] = { [SPLIT_CPU] = "cpu",
					     [SPLIT_INTERVAL] = "interval",
					     [SPLIT_RUN] = "run" };
	for (enum count_split split = SPLIT_CPU; split <= SPLIT_RUN; split++)
		if (strcmp(args[0], words[split]) == 0)
			return show(analysis, split);
	return error_usage("expected cpu, interval or run, not '%s'", args[0]);
}
