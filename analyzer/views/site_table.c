#include "analyzer/views/site_table.h"

#include "analyzer/object/object.h"
#include "analyzer/views/metric_list.h"
#include "analyzer/views/own_line.h"

#define HOT_SHARE 0.05

static void add_place_column(struct site_table *table, const char *key,
			     const char *heading)
{
	struct report *report = &table->costs.report;
	bool is_shown = heading && report->layout == LAYOUT_RECORDS;
	report_add_column(report,
			  (struct column){
				  .key = key,
				  .heading = heading,
				  .audience = is_shown ? FOR_ALL : FOR_PROGRAMS,
			  });
}

void site_table_init(struct site_table *table, const struct analysis *analysis,
		     const char *report_name, enum table_kind kind,
		     const struct call_tree *tree, enum granularity granularity)
{
	struct report *report = &table->costs.report;
	cost_table_init(&table->costs, analysis, report_name, kind);
	labeller_init(&table->labeller, analysis, tree, granularity, report);
	table->first_place_column = report->columns.count;
	add_place_column(table, "file", "Source File");
	add_place_column(table, "object", "Load Object");
	if (granularity >= PER_LINE) {
		add_place_column(table, "function", NULL);
		add_place_column(table, "line", NULL);
	}
	table->own_sites = NULL;
	if (granularity == PER_LINE) {
		table->own_sites = own_lines_of_sites(
			tree, analysis_weight_metric(analysis));
		add_place_column(table, "own_file", NULL);
		add_place_column(table, "own_line", NULL);
	}
}

void site_table_deinit(struct site_table *table)
{
	free(table->own_sites);
	labeller_deinit(&table->labeller);
	cost_table_deinit(&table->costs);
}

struct costs attributed_costs(const struct site_table *table, uint32_t site,
			      const struct amount *attributed,
			      const struct amount *whole)
{
	const struct site *at = &table->labeller.tree->sites.items[site];
	bool is_part = table->labeller.granularity >= PER_LINE;
	return (struct costs){
		.attributed = attributed,
		.whole = whole,
		.name = analysis_function_name(table->costs.analysis,
					       at->function),
		.function = at->function,
		.elf_addr = is_part ? at->elf_addr : at->function->elf_addr,
		.is_part = is_part,
	};
}

struct costs site_costs(const struct site_table *table, uint32_t site)
{
	const struct call_tree *tree = table->labeller.tree;
	struct costs costs =
		attributed_costs(table, site, NULL, site_inclusive(tree, 0));
	costs.exclusive = site_exclusive(tree, site);
	costs.inclusive = site_inclusive(tree, site);
	return costs;
}

// Appends the user's line that led to a library's line, as in " <- main.c:12".
static const char *with_own_line(struct site_table *table, const char *label,
				 const struct site *own)
{
	return label && own
		       ? report_format(&table->costs.report, "%s <- %s:%u",
				       label, lbasename(own->file), own->line)
		       : label;
}

// Notes how to get the name of a hot row that is a bare address.
static void advise_on_name(const struct analysis *analysis,
			   const struct costs *costs)
{
	const struct metric *metric = analysis_weight_metric(analysis);
	if (!metric || !costs->exclusive || !costs->whole)
		return;
	double cost = metric_value(metric, costs->exclusive);
	if (!(cost > 0 &&
	      cost >= HOT_SHARE * metric_value(metric, costs->whole)))
		return;
	AUTO_FREE char *advice = object_advice_on_name(costs->function);
	if (advice)
		notes_add(&analysis->profile->notes, "%s", advice);
}

struct cell *site_table_add_row(struct site_table *table, struct row row,
				uint32_t site, struct costs costs)
{
	struct labeller *labeller = &table->labeller;
	const struct site *at = &labeller->tree->sites.items[site];
	const struct function *function = at->function;
	bool has_line = labeller->granularity >= PER_LINE;
	// -summary uses one table for functions and for lines. `own_sites` is
	// indexed by the sites of lines, so it applies only while the labeller
	// is on those.
	const struct site *own =
		labeller->granularity == PER_LINE &&
				table->own_sites[site] != INDEX_NONE
			? &labeller->tree->sites.items[table->own_sites[site]]
			: NULL;
	if (has_line)
		costs.name = site_label(labeller, site);
	if (printer_includes(&labeller->analysis->output.printer, FOR_PEOPLE)) {
		costs.label = site_label(labeller, site);
		row.brief_name = site_brief_label(labeller, site);
		costs.label = with_own_line(table, costs.label, own);
		row.brief_name = with_own_line(table, row.brief_name, own);
	}
	row.identity = site + 1;
	advise_on_name(labeller->analysis, &costs);
	struct cell *cells = cost_table_add_row(&table->costs, row, &costs);

	struct cell *place = cells + table->first_place_column;
	if (has_line || function->file)
		place[0] = cell_text(has_line ? at->file : function->file);
	if (function->object)
		place[1] = cell_text(object_name(function->object));
	if (has_line) {
		place[2] = cell_text(
			analysis_function_name(labeller->analysis, function));
		place[3] = at->line ? cell_integer(at->line) : cell_null();
	}
	if (own) {
		place[4] = cell_text(own->file);
		place[5] = cell_integer(own->line);
	}
	return cells;
}

struct ranking site_table_rank(struct site_table *table)
{
	struct ranking ranking = { 0 };
	for (uint32_t site = 1; site < table->labeller.tree->sites.count;
	     site++) {
		struct costs costs = site_costs(table, site);
		if (table->costs.sort.aspect == ASPECT_NAME)
			costs.name = site_label(&table->labeller, site);
		vector_push(&ranking,
			    cost_table_rank(&table->costs, &costs, site));
	}
	cost_table_sort(&table->costs, &ranking);
	return ranking;
}
