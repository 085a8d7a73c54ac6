// -imbalance: each function's least, mean and greatest cost over MPI ranks.
#include "analyzer/query/imbalance.h"
#include "analyzer/views/cost_table.h"
#include "analyzer/views/metric_list.h"
#include "analyzer/views/naming.h"
#include "analyzer/views/run/commands.h"

struct imbalance_view {
	struct cost_table table; // For its report and order.
	struct labeller labeller;
	struct imbalance imbalance;
	const struct metric *metric;
};

static void imbalance_view_deinit(struct imbalance_view *iv)
{
	free(iv->imbalance.spreads);
	labeller_deinit(&iv->labeller);
	cost_table_deinit(&iv->table);
}

static void add_columns(struct imbalance_view *iv)
{
	const char *unit = metric_column_unit(iv->metric);
	const struct column columns[] = {
		{ .key = "name", .audience = FOR_PROGRAMS },
		{ .key = "object", .audience = FOR_PROGRAMS },
		{ .key = "min", .heading = "Min", .unit = unit },
		{ .key = "mean", .heading = "Mean", .unit = unit },
		{ .key = "max", .heading = "Max", .unit = unit },
		{ .key = "imbalance", .heading = "Max/Mean", .decimals = 2 },
		{ .key = "max_rank", .heading = "Max Rank" },
		{ .heading = "Name", .audience = FOR_PEOPLE, .is_name = true },
	};
	// Discard the usual metric columns that cost_table_init() made.
	iv->table.report.columns.count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		report_add_column(&iv->table.report, columns[i]);
}

static double mean_of(const struct imbalance_view *iv, uint32_t site)
{
	return (double)iv->imbalance.spreads[site].sum /
	       (double)iv->imbalance.rank_count;
}

static void add_row(struct imbalance_view *iv, uint32_t site)
{
	const struct spread *spread = &iv->imbalance.spreads[site];
	const struct function *function =
		iv->labeller.tree->sites.items[site].function;
	bool is_time = iv->metric->unit == UNIT_NS;
	double mean = mean_of(iv, site);
	struct row row = { .brief_name =
				   site_brief_label(&iv->labeller, site) };
	struct cell *cell = report_add_row(&iv->table.report, row);
	*cell++ =
		cell_text(analysis_function_name(iv->table.analysis, function));
	if (function->object)
		*cell = cell_text(object_name(function->object));
	cell++;
	*cell++ = is_time ? cell_seconds(spread->min) : cell_count(spread->min);
	*cell++ = cell_real(is_time ? mean / NS_PER_S : mean);
	*cell++ = is_time ? cell_seconds(spread->max) : cell_count(spread->max);
	*cell++ = cell_real((double)spread->max / mean);
	*cell++ = spread->max ? cell_integer(spread->max_rank) : cell_null();
	*cell = cell_text(site_label(&iv->labeller, site));
}

// Sorts functions by their maximum less their mean. That is the time which the
// slowest rank would save if the function's work were shared evenly.
static struct ranking rank_sites(const struct imbalance_view *iv)
{
	const struct call_tree *tree = iv->labeller.tree;
	struct ranking ranking = { 0 };
	for (uint32_t site = 1; site < tree->sites.count; site++) {
		double max = (double)iv->imbalance.spreads[site].max;
		const char *name = analysis_function_name(
			iv->table.analysis, tree->sites.items[site].function);
		if (max > 0)
			vector_push(&ranking,
				    (struct rank){ max - mean_of(iv, site), max,
						   name, site });
	}
	cost_table_sort(&iv->table, &ranking);
	return ranking;
}

struct error *command_imbalance(struct analysis *analysis, UNUSED char **args)
{
	AUTO(imbalance_view_deinit) struct imbalance_view iv = { 0 };
	struct report *report = &iv.table.report;
	const struct call_tree *tree =
		query_tree(analysis->query, PER_FUNCTION);
	cost_table_init(&iv.table, analysis, "imbalance", TABLE_FLAT);
	labeller_init(&iv.labeller, analysis, tree, PER_FUNCTION, report);
	bool inclusive = iv.table.sort.aspect == ASPECT_INCLUSIVE;
	iv.metric = analysis_weight_metric(analysis);
	if (!analysis_has_measured(analysis, iv.metric))
		return error_new(
			"it has no %s; choose another metric with -sort",
			iv.metric->name);
	iv.imbalance = query_imbalance(analysis->query, tree, iv.metric->slot,
				       inclusive);
	if (!iv.imbalance.rank_count)
		return error_new(
			"there are no MPI ranks to compare; record them "
			"with 'mpirun collect -o run.er PROGRAM'");

	report_add_line(report, "%s %s over %zu ranks, sorted by Max - Mean",
			inclusive ? "Inclusive" : "Exclusive", iv.metric->title,
			iv.imbalance.rank_count);
	report_add_field(
		report, "metric",
		cell_text(report_format(report, "%c.%s", inclusive ? 'i' : 'e',
					iv.metric->name)));
	report_add_field(report, "ranks", cell_count(iv.imbalance.rank_count));
	add_columns(&iv);
	AUTO(ranking_deinit) struct ranking ranking = rank_sites(&iv);
	add_row(&iv, 0);
	for (size_t i = 0; i < analysis_limit(analysis, 1, ranking.count); i++)
		add_row(&iv, ranking.items[i].index);
	return analysis_print(analysis, report);
}
