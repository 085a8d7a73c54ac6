// Reports of callers and callees. -callers-callees shows those of every
// function. -csingle shows those of one call path, the "stack fragment", which
// starts as one function and which -cprepend and -cappend extend.
#include <assert.h>

#include "analyzer/query/callers.h"
#include "analyzer/views/code/call_blocks.h"
#include "analyzer/views/code/commands.h"
#include "analyzer/views/site_table.h"

const char *const call_lists[] = { "callers", "callees", NULL };

struct panels {
	struct site_table table;
	uint32_t block;
	const char *subject; // The name of the block's function or path.
	// The format cannot nest rows, so each row gets a relation_cell().
	bool is_flat;
};

static void panels_init(struct panels *panels, struct analysis *analysis,
			const char *report_name)
{
	enum print_mode mode = analysis->output.printer.mode;
	*panels = (struct panels){ .is_flat = mode == PRINT_CSV ||
					      mode == PRINT_DELIMITED };
	site_table_init(&panels->table, analysis, report_name, TABLE_PANELS,
			query_tree(analysis->query, PER_FUNCTION),
			PER_FUNCTION);
	struct report *report = &panels->table.costs.report;
	report->lists = call_lists;
	if (panels->is_flat) {
		report_add_column(report,
				  (struct column){ .key = "relation",
						   .heading = "Relation" });
		report_add_column(report,
				  (struct column){ .key = "function",
						   .heading = "Function" });
	}
}

static void panels_deinit(struct panels *panels)
{
	site_table_deinit(&panels->table);
}

static void add_row(struct panels *panels, struct row row, uint32_t site,
		    struct costs costs)
{
	row.block = panels->block;
	struct cell *cells =
		site_table_add_row(&panels->table, row, site, costs);
	if (!panels->is_flat)
		return;
	cells += panels->table.costs.report.columns.count - 2;
	cells[0] = relation_cell(row);
	cells[1] = cell_text(panels->subject);
}

static void add_neighbours(struct panels *panels, const char *list,
			   const struct neighbours *neighbours,
			   const struct amount *whole)
{
	struct site_table *table = &panels->table;
	AUTO(ranking_deinit) struct ranking ranking = { 0 };
	for (uint32_t i = 0; i < neighbours->count; i++) {
		const struct neighbour *each = &neighbours->items[i];
		struct costs costs = attributed_costs(table, each->site,
						      each->attributed, whole);
		vector_push(&ranking,
			    cost_table_rank(&table->costs, &costs, i));
	}
	cost_table_sort(&table->costs, &ranking);
	vector_for_each(rank, &ranking) {
		const struct neighbour *each = &neighbours->items[rank->index];
		add_row(panels, (struct row){ .list = list }, each->site,
			attributed_costs(table, each->site, each->attributed,
					 whole));
	}
}

static struct costs own_costs(const struct panels *panels, uint32_t site,
			      const struct call_panel *panel)
{
	struct costs costs = attributed_costs(&panels->table, site, panel->self,
					      panel->inclusive);
	// <Total> has no cost of its own, so its row shows the whole total
	// instead.
	if (!site)
		costs.attributed = panel->inclusive;
	costs.exclusive = costs.attributed;
	costs.inclusive = panel->inclusive;
	return costs;
}

static void add_block(struct panels *panels, uint32_t site,
		      const struct call_panel *panel)
{
	struct costs costs = own_costs(panels, site, panel);
	start_block(&panels->table.costs.report, &panels->block);
	panels->subject = costs.name;
	add_neighbours(panels, CALLERS_LIST, &panel->callers, panel->inclusive);
	add_row(panels, (struct row){ .starred = true }, site, costs);
	add_neighbours(panels, CALLEES_LIST, &panel->callees, panel->inclusive);
}

struct error *command_callers_callees(struct analysis *analysis,
				      UNUSED char **args)
{
	AUTO(panels_deinit) struct panels panels;
	panels_init(&panels, analysis, "callers-callees");
	const struct call_tree *tree = panels.table.labeller.tree;
	struct report *report = &panels.table.costs.report;

	// The blocks come in the order of -functions, so a flat table is set up
	// just to sort them.
	AUTO(site_table_deinit) struct site_table flat;
	site_table_init(&flat, analysis, NULL, TABLE_FLAT, tree, PER_FUNCTION);
	AUTO(ranking_deinit) struct ranking ranking = site_table_rank(&flat);
	cost_table_add_title(&flat.costs, "Functions");
	report_add_line(report, "%s", flat.costs.report.lines.items[0]);
	cost_table_add_title(&panels.table.costs, "Callers and callees");

	struct call_panel *of_site = call_panels_of_sites(tree);
	add_block(&panels, 0, &of_site[0]);
	for (size_t i = 0; i < analysis_limit(analysis, 1, ranking.count);
	     i++) {
		uint32_t site = ranking.items[i].index;
		add_block(&panels, site, &of_site[site]);
	}
	call_panels_destroy(of_site, tree->sites.count);
	return analysis_print(analysis, report);
}

static void add_rule(struct panels *panels, const char *caption)
{
	struct report *report = &panels->table.costs.report;
	if (report->rows.count)
		report_add_row(report, (struct row){ .kind = ROW_GAP });
	report_add_row(report,
		       (struct row){ .kind = ROW_RULE, .caption = caption });
}

static const char *fragment_name(const struct analysis *analysis,
				 struct report *report)
{
	AUTO_FREE char *name = xstrdup("");
	vector_for_each(function, &analysis->fragment)
		name = reconcat(name, name, *name ? ";" : "",
				analysis_function_name(analysis, *function),
				NULL);
	return report_format(report, "%s", name);
}

static void add_fragment(struct panels *panels, const uint32_t *sites,
			 size_t length)
{
	struct call_panel *panel =
		call_panel_of_path(panels->table.labeller.tree, sites, length);
	add_rule(panels, panel->callers.count ? "Callers" : "No Callers");
	add_neighbours(panels, CALLERS_LIST, &panel->callers, panel->inclusive);

	add_rule(panels, "Stack Fragment");
	for (size_t i = 0; i + 1 < length; i++)
		add_row(panels, (struct row){ .audience = FOR_PEOPLE },
			sites[i],
			attributed_costs(&panels->table, sites[i], NULL, NULL));
	struct costs costs = own_costs(panels, sites[length - 1], panel);
	costs.name = panels->subject;
	add_row(panels, (struct row){ 0 }, sites[length - 1], costs);

	add_rule(panels, panel->callees.count ? "Callees" : "No Callees");
	add_neighbours(panels, CALLEES_LIST, &panel->callees, panel->inclusive);
	call_panels_destroy(panel, 1);
}

static struct error *print_fragment(struct analysis *analysis)
{
	AUTO(panels_deinit) struct panels panels;
	panels_init(&panels, analysis, "csingle");
	const struct call_tree *tree = panels.table.labeller.tree;
	// The fragment holds functions and not sites, because a change of
	// selection renumbers the sites. Look up each one's site in the current
	// tree.
	AUTO_FREE uint32_t *sites =
		XCNEWVEC(uint32_t, analysis->fragment.count);
	for (size_t i = 0; i < analysis->fragment.count; i++) {
		const struct function *function = analysis->fragment.items[i];
		while (tree->sites.items[sites[i]].function != function)
			if (++sites[i] == tree->sites.count)
				return error_new(
					"no selected sample is in '%s' any "
					"more; start again with csingle",
					function->names[NAME_LONG]);
	}
	panels.subject = fragment_name(analysis, &panels.table.costs.report);
	cost_table_add_title(&panels.table.costs, "Callers and callees");
	add_fragment(&panels, sites, analysis->fragment.count);
	return analysis_print(analysis, &panels.table.costs.report);
}

// Shortens the fragment to its first `kept` functions, inserts the function
// that `args` name at `index`, and prints the result.
static struct error *insert_function(struct analysis *analysis, char **args,
				     size_t kept, size_t index)
{
	uint32_t site;
	struct error *err =
		analysis_find_function(analysis, args[0], args[1], &site);
	if (err)
		return err;
	const struct call_tree *tree =
		query_tree(analysis->query, PER_FUNCTION);
	assert(index <= kept && kept <= analysis->fragment.count);
	analysis->fragment.count = kept;
	vector_push(&analysis->fragment, NULL);
	for (size_t i = kept; i > index; i--)
		analysis->fragment.items[i] = analysis->fragment.items[i - 1];
	analysis->fragment.items[index] = tree->sites.items[site].function;
	return print_fragment(analysis);
}

struct error *command_csingle(struct analysis *analysis, char **args)
{
	return insert_function(analysis, args, 0, 0);
}

struct error *command_cprepend(struct analysis *analysis, char **args)
{
	return insert_function(analysis, args, analysis->fragment.count, 0);
}

struct error *command_cappend(struct analysis *analysis, char **args)
{
	size_t count = analysis->fragment.count;
	return insert_function(analysis, args, count, count);
}

static struct error *remove_function(struct analysis *analysis, size_t index)
{
	if (analysis->fragment.count < 2)
		return error_new("the stack fragment cannot get shorter; "
				 "csingle starts one, and cappend extends it");
	analysis->fragment.count--;
	for (size_t i = index; i < analysis->fragment.count; i++)
		analysis->fragment.items[i] = analysis->fragment.items[i + 1];
	return print_fragment(analysis);
}

struct error *command_crmfirst(struct analysis *analysis, UNUSED char **args)
{
	return remove_function(analysis, 0);
}

struct error *command_crmlast(struct analysis *analysis, UNUSED char **args)
{
	return remove_function(analysis, analysis->fragment.count - 1);
}
