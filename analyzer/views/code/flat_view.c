// Flat profiles: a row, or a record, for each function, line, PC or object.
#include "analyzer/views/code/commands.h"
#include "analyzer/views/site_table.h"
#include "common/base/activity.h"

struct flat_view {
	const char *name, *subject;
	enum granularity granularity;
	enum table_kind kind;
};

static void start_table(struct site_table *table, struct analysis *analysis,
			struct flat_view flat)
{
	// A library's line is shown with the user's line that leads to it,
	// which takes the whole call tree. The other tables need only each
	// site's totals, which are cheaper to get.
	const struct call_tree *tree =
		flat.granularity == PER_LINE
			? query_tree(analysis->query, flat.granularity)
			: query_sites(analysis->query, flat.granularity);
	site_table_init(table, analysis, flat.name, flat.kind, tree,
			flat.granularity);
	if (flat.kind == TABLE_RECORDS)
		report_add_column(&table->costs.report,
				  (struct column){ .key = "mangled_name",
						   .heading = "Mangled Name" });
}

static void add_site(struct site_table *table, uint32_t site)
{
	struct cell *cells = site_table_add_row(table, (struct row){ 0 }, site,
						site_costs(table, site));
	const struct report *report = &table->costs.report;
	const struct function *function =
		table->labeller.tree->sites.items[site].function;
	if (report->layout == LAYOUT_RECORDS && function->object)
		cells[report->columns.count - 1] =
			cell_text(function->names[NAME_MANGLED]);
}

static struct error *print_flat(struct analysis *analysis,
				struct flat_view flat)
{
	AUTO(site_table_deinit) struct site_table table;
	start_table(&table, analysis, flat);
	cost_table_add_title(&table.costs, flat.subject);
	AUTO(ranking_deinit) struct ranking ranking = site_table_rank(&table);
	add_site(&table, 0);
	for (size_t i = 0; i < analysis_limit(analysis, 1, ranking.count) &&
			   !activity_must_stop();
	     i++)
		add_site(&table, ranking.items[i].index);
	return analysis_print(analysis, &table.costs.report);
}

#define FLAT_COMMAND(name, subject, granularity, kind)                       \
	struct error *command_##name(struct analysis *analysis, char **args) \
	{                                                                    \
		(void)args;                                                  \
		return print_flat(analysis,                                  \
				  (struct flat_view){ #name, subject,        \
						      granularity, kind });  \
	}

FLAT_COMMAND(functions, "Functions", PER_FUNCTION, TABLE_FLAT)
FLAT_COMMAND(lines, "Lines", PER_LINE, TABLE_FLAT)
FLAT_COMMAND(pcs, "PCs", PER_PC, TABLE_FLAT)
FLAT_COMMAND(objects, "Objects", PER_OBJECT, TABLE_FLAT)
FLAT_COMMAND(fsummary, "Functions", PER_FUNCTION, TABLE_RECORDS)
FLAT_COMMAND(lsummary, "Lines", PER_LINE, TABLE_RECORDS)
FLAT_COMMAND(psummary, "PCs", PER_PC, TABLE_RECORDS)

struct error *command_fsingle(struct analysis *analysis, char **args)
{
	uint32_t site;
	struct error *err =
		analysis_find_function(analysis, args[0], args[1], &site);
	if (err)
		return err;
	AUTO(site_table_deinit) struct site_table table;
	start_table(&table, analysis,
		    (struct flat_view){ "fsingle", NULL, PER_FUNCTION,
					TABLE_RECORDS });
	add_site(&table, site);
	return analysis_print(analysis, &table.costs.report);
}
