// -study, -formula and -cpu. A study is a formula over counters. For an
// experiment of counts it is shown by CPU and interval, and for one of samples
// by function.
#include "analyzer/input/experiment.h"
#include "analyzer/query/selection.h"
#include "analyzer/query/study_metric.h"
#include "analyzer/views/counters/commands.h"
#include "analyzer/views/counters/studies.h"
#include "analyzer/views/site_table.h"
#include "common/base/progress_line.h"
#include "common/safe/recording/manifest.h"
#include "hwctables/listing/listing.h"
#include "hwctables/lookup/table.h"
#include "hwctables/study/study_events.h"

// Returns the id of the CPU that the inputs were recorded on. Returns NULL if
// one of them does not say, or if they differ.
static const char *measured_cpu(const struct profile *profile)
{
	const char *cpu = NULL;
	vector_for_each(run, &profile->runs) {
		const char *own =
			experiment_fact(run->experiment, MANIFEST_CPU_ID);
		if (!own || (cpu && strcmp(cpu, own) != 0))
			return NULL;
		cpu = own;
	}
	char id[MAX_CPU_ID];
	return cpu && cpu_id_normalize(cpu, id, sizeof(id)) ? cpu : NULL;
}

struct error *analysis_open_catalog(const struct analysis *analysis,
				    struct catalog **ret)
{
	const char *cpu = analysis->settings.cpu[0]
				  ? analysis->settings.cpu
				  : measured_cpu(analysis->profile);
	struct problem problem;
	return catalog_open(cpu ? cpu : "generic", ret, &problem)
		       ? NULL
		       : error_new("%s", problem.text);
}

static void read_recorded_studies(struct analysis *analysis,
				  const struct experiment *experiment)
{
	vector_for_each(fact, &experiment->facts) {
		if (strcmp(fact->key, MANIFEST_STUDY) != 0 ||
		    analysis->studies.count > MAX_NOTES)
			continue;
		struct error *err = study_list_add_formula(&analysis->studies,
							   NULL, fact->value);
		if (err)
			notes_add(&analysis->profile->notes,
				  "A recorded study is damaged: %s.",
				  error_message(err));
		error_destroy(err);
	}
}

void analysis_load_studies(struct analysis *analysis)
{
	vector_for_each(run, &analysis->profile->runs)
		read_recorded_studies(analysis, run->experiment);
	if (!analysis->studies.count || analysis_has_only_counts(analysis))
		return;
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	struct error *err = analysis_open_catalog(analysis, &catalog);
	if (err)
		notes_add(&analysis->profile->notes,
			  "Studies are not available: %s.", error_message(err));
	error_destroy(err);
	for (size_t i = 0; catalog && i < analysis->studies.count; i++) {
		const struct study *study = &analysis->studies.items[i];
		err = study_metric_add(analysis->query, catalog, study);
		if (err)
			notes_add(&analysis->profile->notes,
				  "%s is not available: %s.", study->name,
				  error_message(err));
		error_destroy(err);
	}
}

void analysis_unload_studies(struct analysis *analysis)
{
	study_list_deinit(&analysis->studies);
}

static struct cell value_cell(const struct study *study, double value)
{
	struct cell cell = cell_real(value);
	cell.flagged = study_flags(study, value);
	return cell;
}

static struct cell flag_cell(const struct study *study, double value)
{
	return isnan(value) ? cell_null()
			    : cell_boolean(study_flags(study, value));
}

// `reason` says why `value` is NAN.
static void add_summary(struct report *report, const struct study *study,
			double value, const char *reason)
{
	report_add_field(report, "name", cell_text(study->name));
	report_add_field(report, "value", cell_real(value));
	report_add_field(report, "threshold", cell_real(study->threshold));
	report_add_field(
		report, "comparison",
		cell_text(study->comparison[0] ? study->comparison : NULL));
	report_add_field(report, "flagged", flag_cell(study, value));
	report_add_field(report, "formula", cell_text(study->expression));
	report_add_field(report, "reason",
			 cell_text(isnan(value)
					   ? report_format(report, "%s", reason)
					   : NULL));

	if (isnan(value))
		report_add_line(report, "%s is not available: %s", study->name,
				reason);
	else
		report_add_line(report, "%s = %.3f%s", study->name, value,
				study_flags(study, value) ? " !" : "");
	if (study->explanation[0])
		report_add_line(report, "%s", study->explanation);
	report_add_line(report, "Formula: %s", study->expression);
	if (study->comparison[0])
		report_add_line(report, "Worth a look (marked !) if %s %g",
				study->comparison, study->threshold);
}

enum {
	COLUMN_INTERVAL,
	COLUMN_CPU,
	COLUMN_VALUE,
	COLUMN_FLAGGED,
	COLUMN_FIRST_CPU, // People get a column for each CPU, and one for all.
};

struct grid {
	struct report report;
	struct counted_study bound;
	int32_t *cpus;
	size_t cpu_count;
};

static void add_grid_columns(struct grid *grid)
{
	static const char *const keys[] = { "interval", "cpu", "value",
					    "flagged" };
	struct report *report = &grid->report;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		report_add_column(report,
				  (struct column){ .key = keys[i],
						   .heading = keys[i],
						   .audience = FOR_PROGRAMS });
	for (size_t i = 0; i <= grid->cpu_count; i++) {
		const char *heading =
			i < grid->cpu_count
				? report_format(report, "CPU%d", grid->cpus[i])
				: "All";
		report_add_column(report,
				  (struct column){ .key = heading,
						   .heading = heading,
						   .audience = FOR_PEOPLE });
	}
	report_add_column(report, (struct column){ .key = "name",
						   .heading = "Interval",
						   .audience = FOR_PEOPLE,
						   .is_name = true });
}

// Adds one interval's values. Programs get a row for each CPU, and people get
// one row with a column for each.
static void add_grid_rows(struct grid *grid, int32_t interval)
{
	struct report *report = &grid->report;
	const struct study *study = grid->bound.study;
	AUTO_FREE double *values = XNEWVEC(double, grid->cpu_count + 1);
	for (size_t i = 0; i <= grid->cpu_count; i++) {
		int32_t cpu = i < grid->cpu_count ? grid->cpus[i] : COUNTS_ALL;
		values[i] = counted_study_value(
			&grid->bound,
			(struct counts_scope){ COUNTS_ALL, interval, cpu },
			NULL);
		struct cell *cells = report_add_row(
			report, (struct row){ .audience = FOR_PROGRAMS });
		cells[COLUMN_INTERVAL] = interval == COUNTS_ALL
						 ? cell_null()
						 : cell_integer(interval + 1);
		cells[COLUMN_CPU] =
			cpu == COUNTS_ALL ? cell_null() : cell_integer(cpu);
		cells[COLUMN_VALUE] = cell_real(values[i]);
		cells[COLUMN_FLAGGED] = flag_cell(study, values[i]);
	}
	struct cell *cells =
		report_add_row(report, (struct row){ .audience = FOR_PEOPLE });
	for (size_t i = 0; i <= grid->cpu_count; i++)
		cells[COLUMN_FIRST_CPU + i] = value_cell(study, values[i]);
	cells[report->columns.count - 1] =
		cell_text(interval == COUNTS_ALL
				  ? "whole run"
				  : report_format(report, "%d", interval + 1));
}

// Returns the name of an event that the study needs and that was not counted,
// or NULL if there is none.
static const char *missing_event(const struct counted_study *bound)
{
	const struct formula *formula = bound->study->formula;
	for (size_t i = 0; i < formula_event_count(formula); i++) {
		int counter = bound->counters[i];
		if (counter < 0 ||
		    !(bound->counts->counters.items[counter].flags &
		      COUNTER_SUPPORTED))
			return formula_event(formula, i);
	}
	return NULL;
}

// The state of one -study or -formula command, which may print several studies.
struct request {
	struct analysis *analysis;
	struct catalog *catalog;
	bool skips_missing; // Leaves out a study whose events were not counted.
	size_t printed;
	struct error *missing; // The first study that lacks an event.
};

static void request_deinit(struct request *request)
{
	catalog_close(request->catalog);
	error_destroy(request->missing);
}

// Handles a study that lacks an event, and returns whether to print it anyway.
// "-study all" skips such a study. One that was asked for by name is printed,
// and the first such `cause` becomes the command's error. Consumes `cause`.
static bool note_missing(struct request *request, const struct study *study,
			 struct error *cause)
{
	if (request->missing || request->skips_missing)
		error_destroy(cause);
	else
		request->missing =
			error_wrap(cause, "%s is not available", study->name);
	return !request->skips_missing;
}

static struct error *print_over_counts(struct request *request,
				       const struct study *study,
				       const struct experiment *experiment)
{
	const struct counts *counts = &experiment->counts;
	struct grid grid = {
		.report.name = "study",
		.bound = counted_study_bind(study, counts, request->catalog,
					    experiment->has_pmcstat_names),
	};
	const char *missing = missing_event(&grid.bound), *reason = NULL;
	if (missing && !note_missing(request, study,
				     error_new("%s was not counted in %s",
					       missing, experiment->path)))
		return NULL;
	double value =
		counted_study_value(&grid.bound, COUNTS_EVERYTHING, &reason);
	if (request->analysis->profile->runs.count > 1)
		report_add_line(&grid.report, "%s:", experiment->path);
	add_summary(&grid.report, study, value, reason);
	report_add_field(&grid.report, "experiment",
			 cell_text(experiment->path));
	grid.cpus = counts_cpus(counts, &grid.cpu_count);
	add_grid_columns(&grid);
	size_t intervals = counts->intervals.count > 1 && !missing
				   ? counts->intervals.count
				   : 0;
	for (size_t i = 0; i < analysis_limit(request->analysis, 1, intervals);
	     i++)
		add_grid_rows(&grid, (int32_t)i);
	add_grid_rows(&grid, COUNTS_ALL);
	struct error *err = analysis_print(request->analysis, &grid.report);
	request->printed++;
	report_deinit(&grid.report);
	free(grid.cpus);
	return err;
}

// Adds the "value" and "flagged" columns, and returns the index of the first.
// If the study is already among the table's metrics, "value" is hidden from
// people, who would see it twice.
static size_t add_value_columns(struct cost_table *table,
				const struct study *study,
				const struct metric *metric)
{
	struct column value = { .key = "value", .heading = study->name };
	vector_for_each(choice, &table->choices) {
		if (choice->metric == metric && metric)
			value.audience = FOR_PROGRAMS;
	}
	size_t first = report_add_column(&table->report, value);
	report_add_column(&table->report,
			  (struct column){ .key = "flagged",
					   .heading = "flagged",
					   .audience = FOR_PROGRAMS });
	return first;
}

static struct error *print_over_samples(struct request *request,
					const struct study *study)
{
	struct analysis *analysis = request->analysis;
	struct error *err =
		study_metric_add(analysis->query, request->catalog, study);
	AUTO_FREE char *cause = err ? xstrdup(error_message(err)) : NULL;
	if (err && !note_missing(request, study, err))
		return NULL;
	const struct metric *metric =
		cause ? NULL
		      : profile_find_metric(analysis->profile, study->name);
	const struct call_tree *tree =
		query_tree(analysis->query, PER_FUNCTION);
	const struct amount *total = site_exclusive(tree, 0);

	AUTO(site_table_deinit) struct site_table table;
	site_table_init(&table, analysis, "study", TABLE_FLAT, tree,
			PER_FUNCTION);
	struct report *report = &table.costs.report;
	add_summary(report, study, metric ? metric_value(metric, total) : NAN,
		    metric ? study_metric_reason(metric, total) : cause);
	size_t column = add_value_columns(&table.costs, study, metric);
	if (metric)
		report_add_line(report,
				"Functions with too few samples are left out.");
	AUTO(ranking_deinit) struct ranking ranking = site_table_rank(&table);
	for (size_t i = 0, rows = 0;
	     metric && i <= ranking.count && analysis_limit(analysis, rows, 1);
	     i++) {
		uint32_t site = i ? ranking.items[i - 1].index : 0;
		double value = metric_value(metric, site_exclusive(tree, site));
		if (site && isnan(value))
			continue;
		struct cell *cells =
			site_table_add_row(&table, (struct row){ 0 }, site,
					   site_costs(&table, site));
		cells[column] = value_cell(study, value);
		cells[column + 1] = flag_cell(study, value);
		rows++;
	}
	request->printed++;
	return analysis_print(analysis, report);
}

static struct error *print_study(struct request *request,
				 const struct study *study)
{
	if (!analysis_has_only_counts(request->analysis))
		return print_over_samples(request, study);
	struct error *err = NULL;
	struct run_range runs = query_runs(request->analysis->query);
	for (size_t index = runs.first; index < runs.end; index++) {
		const struct run *run =
			&request->analysis->profile->runs.items[index];
		if (!err)
			err = print_over_counts(request, study,
						run->experiment);
	}
	return err;
}

// Looks up "all", or a list of names with commas. A study that was recorded, or
// defined with -formula, takes precedence over one of that name in the CPU's
// tables.
static struct error *choose_studies(const struct request *request,
				    const char *names, struct study_list *ret)
{
	const struct analysis *analysis = request->analysis;
	bool all = strcasecmp(names, "all") == 0;
	AUTO_FREE char *copy = xstrdup(names);
	struct error *err =
		all ? study_list_add_canned(ret, request->catalog, names)
		    : NULL;
	for (size_t i = 0; all && !err && i < analysis->studies.count; i++)
		err = study_list_add_copy(ret, &analysis->studies.items[i]);
	for (char *rest = copy, *name;
	     !all && !err && (name = strsep(&rest, ","));) {
		const struct study *own =
			study_list_find(&analysis->studies, name);
		err = own ? study_list_add_copy(ret, own)
			  : study_list_add_canned(ret, request->catalog, name);
	}
	if (err && !analysis->settings.cpu[0] &&
	    !measured_cpu(analysis->profile)) {
		error_destroy(err);
		return error_usage(
			"'%s' is not a generic study, and the input does not "
			"name its CPU; put -cpu ID first, as in -cpu haswell",
			names);
	}
	return err;
}

static struct error *list_studies(const struct request *request)
{
	struct analysis *analysis = request->analysis;
	progress_line_hide();
	if (analysis->output.printer.mode == PRINT_TEXT)
		return listing_print_studies(analysis->output.printer.out,
					     request->catalog, NULL)
			       ?: analysis_finish_output(analysis);

	AUTO(study_list_deinit) struct study_list studies = { 0 };
	struct error *err =
		study_list_add_canned(&studies, request->catalog, "all");
	if (err)
		return err;
	static const char *const keys[] = { "name", "formula", "comparison",
					    "threshold", "explanation" };
	AUTO(report_deinit) struct report report = { .name = "study_list" };
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		report_add_column(
			&report,
			(struct column){ .key = keys[i], .heading = keys[i] });
	vector_for_each(study, &studies) {
		struct cell *cells = report_add_row(&report, (struct row){ 0 });
		cells[0] = cell_text(study->name);
		cells[1] = cell_text(study->expression);
		cells[2] = cell_text(study->comparison[0] ? study->comparison
							  : NULL);
		cells[3] = cell_real(study->threshold);
		cells[4] = cell_text(study->explanation);
	}
	return analysis_print(analysis, &report);
}

struct error *command_study(struct analysis *analysis, char **args)
{
	AUTO(request_deinit)
	struct request request = { .analysis = analysis,
				   .skips_missing =
					   strcasecmp(args[0], "all") == 0 };
	AUTO(study_list_deinit) struct study_list studies = { 0 };
	struct error *err = analysis_open_catalog(analysis, &request.catalog);
	if (!err && strcasecmp(args[0], "list") == 0)
		return list_studies(&request);
	if (!err)
		err = choose_studies(&request, args[0], &studies);
	for (size_t i = 0; !err && i < studies.count; i++)
		err = print_study(&request, &studies.items[i]);
	if (!err && !request.printed)
		return error_new("no study has all its events here; record one "
				 "with 'collect --study NAME'");
	return err ? err : TAKE(request.missing);
}

struct error *command_formula(struct analysis *analysis, char **args)
{
	AUTO(request_deinit) struct request request = { .analysis = analysis };
	struct error *err = analysis_open_catalog(analysis, &request.catalog);
	if (!err)
		err = study_list_add_formula(&analysis->studies,
					     request.catalog, args[0]);
	if (err)
		return err;
	AUTO_FREE char *name = study_name_in(args[0]);
	const struct study *study = study_list_find(&analysis->studies, name);
	if (!analysis_has_only_counts(analysis)) {
		err = study_metric_add(analysis->query, request.catalog, study);
		return err ? error_wrap(err, "%s is not available", name)
			   : NULL;
	}
	// With samples, the formula becomes a column of later reports. Counts
	// have no such reports, so print its value now.
	err = print_study(&request, study);
	return err ? err : TAKE(request.missing);
}

struct error *command_cpu(struct analysis *analysis, char **args)
{
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	struct problem problem;
	if (!catalog_open(args[0], &catalog, &problem))
		return error_usage("%s", problem.text);
	snprintf(analysis->settings.cpu, sizeof(analysis->settings.cpu), "%s",
		 catalog_cpu(catalog));
	return NULL;
}
