// -ioactivity, -iodetail and -iostat: I/O by file, and its sizes and times.
#include <inttypes.h>

#include "analyzer/views/cost_table.h"
#include "analyzer/views/trace/commands.h"
#include "analyzer/views/trace/traced_report.h"
#include "common/base/string_table.h"

struct file_row {
	const char *name;
	int fd;
	uint32_t pid;
	// Numbers each opening of a file. Filters know it as IOVFD.
	uint64_t number;
	struct amount *amounts;
};

struct file_tally {
	const struct profile *profile;
	bool is_by_name;
	VECTOR(struct file_row) rows; // The first is the total.
	struct index_map rows_by_key;
	struct string_table names;
};

// Descriptors 0 to 2 are shown as <stdin>, <stdout> and <stderr>, which says
// more than the name of a pipe or a terminal. One that is redirected to an
// ordinary file keeps that file's name.
static const char *name_of(const struct traced_file *file)
{
	static const char *const streams[] = { "<stdin>", "<stdout>",
					       "<stderr>" };
	bool is_plain =
		file->name[0] == '/' && strncmp(file->name, "/dev/", 5) != 0;
	if (!is_plain && file->fd >= 0 && file->fd < (int)ARRAY_SIZE(streams))
		return streams[file->fd];
	return file->name[0] ? file->name : "<unknown>";
}

static void add_file_row(struct file_tally *tally, struct file_row row)
{
	row.amounts = XCNEWVEC(struct amount, tally->profile->slot_count);
	vector_push(&tally->rows, row);
}

static void add_to_file(void *context, const struct event *event)
{
	struct file_tally *tally = context;
	const struct profile *profile = tally->profile;
	if (!is_about(event, DETAIL_FILE))
		return;
	const struct traced_file *file = event_file(profile, event);
	uint64_t key = tally->is_by_name ? string_table_intern(&tally->names,
							       name_of(file))
					 : (uintptr_t)file;
	uint32_t row =
		index_map_intern(&tally->rows_by_key, key, tally->rows.count);
	if (row == tally->rows.count)
		add_file_row(
			tally,
			(struct file_row){
				name_of(file), file->fd,
				profile->processes.items[event->process].pid,
				.number = detail_number(event->detail) + 1 });
	amounts_add(tally->rows.items[row].amounts, event->amounts,
		    profile->slot_count);
	amounts_add(tally->rows.items[0].amounts, event->amounts,
		    profile->slot_count);
}

static void file_tally_deinit(struct file_tally *tally)
{
	vector_for_each(row, &tally->rows)
		free(row->amounts);
	vector_deinit(&tally->rows);
	index_map_deinit(&tally->rows_by_key);
	string_table_deinit(&tally->names);
}

// The columns when the user has not given -metrics. Text shows the times, as
// gprofng does, and the bytes. JSON and CSV also get the numbers of calls.
static struct metric_choices usual_columns(const struct analysis *analysis)
{
	static const char *const names[] = {
		"ioreadtime",  "iowritetime",  "ioothertime", "ioerrortime",
		"ioreadbytes", "iowritebytes", "ioreadcnt",   "iowritecnt",
		"ioothercnt",  "ioerrorcnt",
	};
	bool for_programs =
		printer_includes(&analysis->output.printer, FOR_PROGRAMS);
	struct metric_choices list = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct metric *metric =
			profile_find_metric(analysis->profile, names[i]);
		if (metric && (for_programs || metric->unit != UNIT_EVENTS))
			vector_push(&list, (struct metric_choice){
						   ASPECT_EXCLUSIVE, metric,
						   true, false });
	}
	vector_push(&list,
		    (struct metric_choice){ ASPECT_NAME, NULL, true, false });
	return list;
}

// With `by_time`, files are sorted by the sum of all their time columns, and
// otherwise by the table's sort metric.
static struct ranking rank_files(const struct cost_table *table,
				 const struct file_tally *tally, bool by_time)
{
	struct ranking ranking = { 0 };
	for (uint32_t i = 1; i < tally->rows.count; i++) {
		const struct file_row *row = &tally->rows.items[i];
		struct costs costs = { .exclusive = row->amounts,
				       .name = row->name };
		struct rank rank = cost_table_rank(table, &costs, i);
		rank.value = by_time ? 0 : rank.value;
		vector_for_each(choice, &table->choices)
			if (by_time && choice->metric &&
			    choice->metric->unit == UNIT_NS)
				rank.value += metric_value(choice->metric,
							   row->amounts);
		vector_push(&ranking, rank);
	}
	cost_table_sort(table, &ranking);
	return ranking;
}

static void add_file(struct cost_table *table, const struct file_tally *tally,
		     uint32_t index)
{
	const struct file_row *row = &tally->rows.items[index];
	struct costs costs = { .exclusive = row->amounts,
			       .whole = tally->rows.items[0].amounts,
			       .name = row->name };
	bool has_details = index && !tally->is_by_name;
	if (has_details)
		costs.label = report_format(&table->report,
					    "%s (IOVFD=%" PRIu64 ", FD=%d)",
					    row->name, row->number, row->fd);
	struct cell *cells =
		cost_table_add_row(table, (struct row){ 0 }, &costs);
	if (!has_details)
		return;
	cells += 1 + table->choices.count;
	cells[0] = cell_count(row->number);
	cells[1] = row->fd < 0 ? cell_null() : cell_integer(row->fd);
	cells[2] = cell_count(row->pid);
}

static struct error *print_files(struct analysis *analysis, const char *name,
				 bool is_by_name)
{
	const struct metric *any;
	struct error *err = analysis_need_metric(analysis, "ioreadtime", &any);
	if (err)
		return err;
	AUTO(file_tally_deinit)
	struct file_tally tally = { analysis->profile,
				    .is_by_name = is_by_name };
	add_file_row(&tally, (struct file_row){ .name = "<Total>" });
	query_each_event(analysis->query, add_to_file, &tally);

	struct analysis shown = *analysis;
	struct metric_choices usual = usual_columns(analysis);
	if (!analysis->settings.chosen_metrics.count)
		shown.settings.chosen_metrics = usual;
	AUTO(cost_table_deinit) struct cost_table table;
	cost_table_init(&table, &shown, name, TABLE_EXCLUSIVE);
	static const char *const keys[] = { "iovfd", "fd", "pid" };
	for (size_t i = 0; !is_by_name && i < ARRAY_SIZE(keys); i++)
		report_add_column(
			&table.report,
			(struct column){ keys[i], .audience = FOR_PROGRAMS });

	AUTO(ranking_deinit)
	struct ranking ranking =
		rank_files(&table, &tally,
			   !analysis->settings.chosen_metrics.count &&
				   !analysis->settings.has_chosen_sort);
	add_file(&table, &tally, 0);
	for (size_t i = 0; i < analysis_limit(analysis, 1, ranking.count); i++)
		add_file(&table, &tally, ranking.items[i].index);
	vector_deinit(&usual);
	return analysis_print(analysis, &table.report);
}

struct error *command_ioactivity(struct analysis *analysis, UNUSED char **args)
{
	return print_files(analysis, "ioactivity", true);
}

struct error *command_iodetail(struct analysis *analysis, UNUSED char **args)
{
	return print_files(analysis, "iodetail", false);
}

struct io_statistics {
	const char *word, *title;
	const char *calls_heading, *longest_label; // For reads and writes.
	const struct metric *time, *calls, *bytes;
	struct size_histogram sizes;
	uint64_t time_ns, longest_ns;
};

static void add_to_statistics(void *context, const struct event *event)
{
	struct io_statistics *all = context;
	const struct amount *amounts = event->amounts;
	for (struct io_statistics *of = all; of < all + IO_TYPE_COUNT; of++) {
		// A call that ended after the selected time has only its time.
		uint64_t bytes = of->bytes ? amounts[of->bytes->slot].value : 0;
		if (amounts[of->calls->slot].value)
			histogram_add(&of->sizes, bytes, 1, bytes);
		of->time_ns += amounts[of->time->slot].value;
		of->longest_ns =
			MAX(of->longest_ns, amounts[of->time->slot].value);
	}
}

static void add_statistics(struct report *report,
			   const struct io_statistics *of)
{
#define WITH_WORD(format) report_format(report, format, of->word)
	const struct size_histogram *sizes = &of->sizes;
	report_add_section(report, of->title,
			   of->bytes ? "I/O Size Range" : NULL,
			   of->calls_heading);
	if (of->bytes) {
		report_add_histogram(report, of->word, sizes);
		report_add_figure(report, of->longest_label,
				  WITH_WORD("longest_%s_seconds"),
				  sizes->total_count
					  ? cell_seconds(of->longest_ns)
					  : cell_null());
		report_add_figure(report, WITH_WORD("Smallest %s bytes"),
				  WITH_WORD("smallest_%s"),
				  histogram_extreme(sizes, sizes->smallest));
		report_add_figure(report, WITH_WORD("Largest %s bytes"),
				  WITH_WORD("largest_%s"),
				  histogram_extreme(sizes, sizes->largest));
	}
	report_add_figure(report, "Total time", WITH_WORD("%s_seconds"),
			  cell_seconds(of->time_ns));
	report_add_figure(report, "Total calls", WITH_WORD("%s_calls"),
			  cell_count(sizes->total_count));
	if (of->bytes)
		report_add_figure(report, "Total bytes", WITH_WORD("%s_bytes"),
				  cell_count(sizes->total_bytes));
}

static struct error *find_measure(const struct analysis *analysis,
				  const char *word, const char *measure,
				  const struct metric **ret)
{
	AUTO_FREE char *name = concat("io", word, measure, NULL);
	return analysis_need_metric(analysis, name, ret);
}

struct error *command_iostat(struct analysis *analysis, UNUSED char **args)
{
	struct io_statistics all[IO_TYPE_COUNT] = {
		{ "write", "Write Statistics", "Write Calls",
		  .longest_label = "Longest write" },
		{ "read", "Read Statistics", "Read Calls",
		  .longest_label = "Longest time" },
		{ "other", .title = "Other I/O Statistics" },
		{ "error", .title = "I/O Error Statistics" },
	};
	for (struct io_statistics *of = all; of < all + IO_TYPE_COUNT; of++) {
		struct error *err =
			find_measure(analysis, of->word, "time", &of->time);
		err = err ? err
			  : find_measure(analysis, of->word, "cnt", &of->calls);
		if (!err && of->calls_heading)
			err = find_measure(analysis, of->word, "bytes",
					   &of->bytes);
		if (err)
			return err;
	}
	query_each_event(analysis->query, add_to_statistics, all);

	AUTO(report_deinit) struct report report = { .name = "iostat" };
	report_add_histogram_columns(&report);
	for (size_t i = 0; i < IO_TYPE_COUNT; i++)
		add_statistics(&report, &all[i]);
	return analysis_print(analysis, &report);
}
