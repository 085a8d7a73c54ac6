// analyzer/views/site_table.h: a cost table whose rows are places in the code.
#ifndef ERPROF_SITE_TABLE_H
#define ERPROF_SITE_TABLE_H

#include "analyzer/views/cost_table.h"
#include "analyzer/views/naming.h"

struct site_table {
	struct cost_table costs;
	struct labeller labeller; // Holds the tree and its granularity.
	size_t first_place_column; // The function, object, file and line.
	uint32_t *own_sites; // For lines: see own_line.h.
};

void site_table_init(struct site_table *table, const struct analysis *analysis,
		     const char *report_name, enum table_kind kind,
		     const struct call_tree *tree,
		     enum granularity granularity);
void site_table_deinit(struct site_table *table);

// A site's name, and its exclusive and inclusive shares of the total.
struct costs site_costs(const struct site_table *table, uint32_t site);

// The same with only an attributed cost.
struct costs attributed_costs(const struct site_table *table, uint32_t site,
			      const struct amount *attributed,
			      const struct amount *whole);

struct cell *site_table_add_row(struct site_table *table, struct row row,
				uint32_t site, struct costs costs);

// Every site but <Total>, in the table's order.
struct ranking site_table_rank(struct site_table *table);

#endif
