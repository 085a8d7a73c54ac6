// -callers-callees and -csingle while -compare is on.
#include "analyzer/views/code/call_blocks.h"
#include "analyzer/views/compare/commands.h"
#include "analyzer/views/compare/compare_table.h"

struct compared_panels {
	struct compare_table table;
	// A linked list of each site's calls, as indexes of the comparison's
	// `calls`. `first_call` is indexed by site and `next_call` by call, and
	// INDEX_NONE ends a list.
	uint32_t *first_call, *next_call;
	uint32_t block;
	// The format cannot nest rows, so each row gets a relation_cell().
	bool is_flat;
};

static struct error *panels_init(struct compared_panels *panels,
				 struct analysis *analysis,
				 const char *report_name)
{
	struct error *err =
		compare_table_init(&panels->table, analysis, report_name,
				   TABLE_ATTRIBUTED, PER_FUNCTION);
	if (err)
		return err;
	compare_table_add_heading(&panels->table, "Callers and callees");
	struct report *report = &panels->table.costs.report;
	report->lists = call_lists;
	panels->is_flat = analysis->output.printer.mode == PRINT_CSV;
	if (panels->is_flat)
		report_add_column(report, (struct column){ .key = "relation" });

	const struct comparison *comparison = panels->table.comparison;
	size_t size = comparison->tree->sites.count * sizeof(uint32_t);
	panels->first_call = memset(xmalloc(size), 0xff, size);
	panels->next_call = xcalloc(comparison->calls.count, sizeof(uint32_t));
	for (uint32_t i = 0; i < comparison->calls.count; i++) {
		uint32_t site = comparison->calls.items[i].site;
		panels->next_call[i] = panels->first_call[site];
		panels->first_call[site] = i;
	}
	return NULL;
}

static void panels_deinit(struct compared_panels *panels)
{
	free(panels->first_call);
	free(panels->next_call);
	compare_table_deinit(&panels->table);
}

static void add_row(struct compared_panels *panels, uint32_t owner,
		    const char *list, struct compared subject)
{
	struct compare_table *table = &panels->table;
	struct row row = { .block = panels->block,
			   .list = list,
			   .starred = !list };
	struct cell *cells = compare_table_add_row(table, row, subject, NULL);
	if (!panels->is_flat)
		return;
	cells[table->costs.report.columns.count - 1] = relation_cell(row);
	cells[COMPARE_COLUMN_FUNCTION] =
		cell_text(site_label(&table->labeller, owner));
}

static void add_neighbours(struct compared_panels *panels, uint32_t site,
			   bool callers)
{
	const struct call_edge *calls = panels->table.comparison->calls.items;
	AUTO(ranking_deinit) struct ranking ranking = { 0 };
	for (uint32_t i = panels->first_call[site]; i != INDEX_NONE;
	     i = panels->next_call[i])
		if (calls[i].is_caller == callers)
			vector_push(&ranking,
				    compare_table_rank(
					    &panels->table,
					    (struct compared){
						    calls[i].neighbour, i },
					    i));
	cost_table_sort(&panels->table.costs, &ranking);
	vector_for_each(rank, &ranking)
		add_row(panels, site, callers ? CALLERS_LIST : CALLEES_LIST,
			(struct compared){ calls[rank->index].neighbour,
					   rank->index });
}

static void add_block(struct compared_panels *panels, uint32_t site)
{
	start_block(&panels->table.costs.report, &panels->block);
	add_neighbours(panels, site, true);
	add_row(panels, site, NULL, (struct compared){ site, INDEX_NONE });
	add_neighbours(panels, site, false);
}

struct error *compare_callers_callees(struct analysis *analysis,
				      UNUSED char **args)
{
	AUTO(panels_deinit) struct compared_panels panels = { 0 };
	struct error *err = panels_init(&panels, analysis, "callers-callees");
	if (err)
		return err;
	AUTO(ranking_deinit)
	struct ranking ranking = compare_table_rank_sites(&panels.table);
	add_block(&panels, 0);
	for (size_t i = 0; i < analysis_limit(analysis, 1, ranking.count); i++)
		add_block(&panels, ranking.items[i].index);
	return analysis_print(analysis, &panels.table.costs.report);
}

struct error *compare_csingle(struct analysis *analysis, char **args)
{
	AUTO(panels_deinit) struct compared_panels panels = { 0 };
	uint32_t site;
	struct error *err = panels_init(&panels, analysis, "csingle");
	if (!err)
		err = tree_find_function(panels.table.comparison->tree, args[0],
					 args[1], &site);
	if (err)
		return err;
	// As without -compare, this starts the fragment that -cappend extends.
	analysis->fragment.count = 0;
	vector_push(&analysis->fragment,
		    panels.table.comparison->tree->sites.items[site].function);
	add_block(&panels, site);
	return analysis_print(analysis, &panels.table.costs.report);
}
