// -overview and -summary: a profile at a glance.
#include "analyzer/query/hot_path.h"
#include "analyzer/query/selection.h"
#include "analyzer/views/counters/commands.h"
#include "analyzer/views/metric_list.h"
#include "analyzer/views/run/commands.h"
#include "analyzer/views/run_facts.h"
#include "analyzer/views/site_table.h"
#include "common/safe/recording/manifest.h"

// The hottest path is followed only while it has this share of the total.
#define LEAST_PATH_SHARE 0.05

enum {
	HOT_ROWS = 5,
	PATH_ROWS = 6,
};

static void add_selection_line(struct report *report,
			       const struct analysis *analysis)
{
	if (analysis_has_selection(analysis))
		report_add_line(report,
				"The metrics cover only the selected samples.");
}

static void add_experiment_lines(struct report *report, const struct run *run)
{
	report_add_line(report, "Experiment      :%s", run->experiment->path);
	report_add_line(report, "  Target        : '%s'",
			run_command(report, run));
	report_add_line(report, "  Host          : %s (%s, %s)",
			run_fact(run, MANIFEST_HOST),
			run_fact(run, MANIFEST_ARCH),
			run_fact(run, MANIFEST_KERNEL));
	report_add_line(report, "  Start Time    : %s",
			run_start_date(report, run));
	report_add_line(report, "  Duration      : %.3f Seconds",
			(double)run->duration_ns / NS_PER_S);
	report_add_empty_line(report);
}

static void add_metric_total(struct report *report, const struct metric *metric,
			     const struct amount *total, bool is_shown)
{
	struct cell value = metric_cell(metric, total, NULL);
	AUTO_FREE char *text =
		format_value(&(struct column){ 0 }, &value, false);
	report_add_line(report, "    [%c]%s - %s%s: [%s]", is_shown ? 'X' : ' ',
			metric->title, metric->name,
			metric->unit == UNIT_NS ? " (Seconds)" : "", text);
	struct cell *cells = report_add_row(report, (struct row){ 0 });
	cells[0] = cell_text(metric->name);
	cells[1] = value;
}

struct error *command_overview(struct analysis *analysis, UNUSED char **args)
{
	struct profile *profile = analysis->profile;
	const struct call_tree *tree =
		query_tree(analysis->query, PER_FUNCTION);
	AUTO(report_deinit) struct report report = { .name = "overview" };
	report_add_column(&report,
			  (struct column){ "name", .audience = FOR_PROGRAMS });
	report_add_column(&report,
			  (struct column){ "value", .audience = FOR_PROGRAMS });
	struct run_range runs = query_runs(analysis->query);
	add_run_fields(&report, profile, runs);
	report_add_line(&report, "Experiment(s):");
	report_add_empty_line(&report);
	for (size_t i = runs.first; i < runs.end; i++)
		add_experiment_lines(&report, &profile->runs.items[i]);

	report_add_line(&report, "Metrics ([X] is shown in tables):");
	report_add_empty_line(&report);
	struct metric_choices shown = analysis_metrics(analysis, false);
	vector_for_each(metric, &profile->metrics) {
		if (!analysis_has_measured(analysis, *metric))
			continue;
		bool is_shown = false;
		vector_for_each(choice, &shown)
			is_shown |= choice->metric == *metric;
		add_metric_total(&report, *metric, site_inclusive(tree, 0),
				 is_shown);
	}
	vector_deinit(&shown);
	add_selection_line(&report, analysis);
	return analysis_print(analysis, &report);
}

// -summary is one table in sections. Some sections list functions and one lists
// lines, so each section points the table's labeller at the tree that it needs.
struct summary {
	struct site_table table;
	size_t section_column;
	const char *section;
};

static void summary_deinit(struct summary *summary)
{
	site_table_deinit(&summary->table);
}

static void start_section(struct summary *summary, enum granularity granularity,
			  const char *key, const char *caption)
{
	struct site_table *table = &summary->table;
	const struct analysis *analysis = table->costs.analysis;
	labeller_deinit(&table->labeller);
	labeller_init(&table->labeller, analysis,
		      query_tree(analysis->query, granularity), granularity,
		      &table->costs.report);
	summary->section = key;
	if (caption)
		report_add_row(
			&table->costs.report,
			(struct row){ .kind = ROW_RULE, .caption = caption });
}

static void add_row(struct summary *summary, uint32_t site, struct costs costs,
		    enum audience audience)
{
	struct cell *cells = site_table_add_row(
		&summary->table, (struct row){ .audience = audience }, site,
		costs);
	cells[summary->section_column] = cell_text(summary->section);
}

static void add_hot_sites(struct summary *summary, size_t slot)
{
	struct site_table *table = &summary->table;
	AUTO(ranking_deinit) struct ranking ranking = site_table_rank(table);
	for (size_t i = 0; i < MIN(ranking.count, HOT_ROWS); i++) {
		uint32_t site = ranking.items[i].index;
		if (site_exclusive(table->labeller.tree, site)[slot].value)
			add_row(summary, site, site_costs(table, site),
				FOR_ALL);
	}
}

static void add_hottest_path(struct summary *summary, size_t slot)
{
	const struct call_tree *whole = summary->table.labeller.tree;
	AUTO_FREE uint32_t *moved = XNEWVEC(uint32_t, whole->nodes.count);
	struct call_tree *tree = call_tree_fold(whole, moved);
	AUTO_FREE double *weights = XNEWVEC(double, tree->nodes.count);
	for (uint32_t node = 0; node < tree->nodes.count; node++)
		weights[node] = (double)node_self(tree, node)[slot].value;
	struct hot_path path = hot_path_find(tree, weights, LEAST_PATH_SHARE);

	struct report *report = &summary->table.costs.report;
	const char *caption = "Hottest path, callers first";
	if (hot_path_abridge(&path, PATH_ROWS))
		caption = report_format(report, "%s (%d of %zu frames)",
					caption, PATH_ROWS, path.count);
	if (path.count)
		report_add_row(report, (struct row){ .kind = ROW_RULE,
						     .caption = caption });
	vector_for_each(frame, &path) {
		struct costs costs = site_costs(&summary->table, frame->site);
		costs.exclusive = node_self(tree, frame->node);
		costs.inclusive = node_total(tree, frame->node);
		add_row(summary, frame->site, costs,
			frame->is_hidden ? FOR_PROGRAMS : FOR_ALL);
	}
	vector_deinit(&path);
	call_tree_destroy(tree);
}

static void add_introduction(struct report *report,
			     const struct analysis *analysis)
{
	const struct profile *profile = analysis->profile;
	uint64_t duration_ns = 0;
	struct run_range runs = query_runs(analysis->query);
	for (size_t index = runs.first; index < runs.end; index++) {
		const struct run *run = &analysis->profile->runs.items[index];
		duration_ns += run->duration_ns;
		report_add_line(report, "%s: %s", run->experiment->path,
				run_command(report, run));
	}
	add_ending_lines(report, profile, runs);
	size_t processes = 0, threads = 0;
	vector_for_each(process, &profile->processes) {
		if (process->run >= runs.first && process->run < runs.end) {
			processes++;
			threads += process->thread_count;
		}
	}
	report_add_line(report, "Elapsed: %.3f s; processes: %zu; threads: %zu",
			(double)duration_ns / NS_PER_S, processes, threads);
	add_run_fields(report, profile, runs);
	add_quality_lines(report, profile, runs);
	add_selection_line(report, analysis);
	add_note_lines(report, profile);
}

struct error *command_summary(struct analysis *analysis, char **args)
{
	if (analysis_has_only_counts(analysis))
		return command_counts(analysis, args);
	const struct metric *metric = analysis_weight_metric(analysis);
	// The hot functions and lines are those with the most exclusive cost,
	// whatever -sort says.
	struct analysis by_cost = analysis_sorted_by_cost(analysis);

	AUTO(summary_deinit) struct summary summary;
	site_table_init(&summary.table, &by_cost, "summary", TABLE_FLAT,
			query_tree(analysis->query, PER_LINE), PER_LINE);
	struct report *report = &summary.table.costs.report;
	report->always_fits = true;
	summary.section_column = report_add_column(
		report, (struct column){ "section", .audience = FOR_PROGRAMS });

	start_section(&summary, PER_FUNCTION, "total", NULL);
	add_row(&summary, 0, site_costs(&summary.table, 0), FOR_ALL);
	start_section(&summary, PER_FUNCTION, "functions", "Hot functions");
	add_hot_sites(&summary, metric->slot);
	start_section(&summary, PER_LINE, "lines", "Hot lines");
	add_hot_sites(&summary, metric->slot);
	start_section(&summary, PER_FUNCTION, "path", NULL);
	add_hottest_path(&summary, metric->slot);
	add_introduction(report, analysis);
	return analysis_print(analysis, report);
}
