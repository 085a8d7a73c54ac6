// analyzer/views/compare/compare_table.h: a table with a column for each input.
//
// A "side" is an input's index. Side 0 is the base that the others are compared
// with.
#ifndef ERPROF_COMPARE_TABLE_H
#define ERPROF_COMPARE_TABLE_H

#include "analyzer/compare/comparison.h"
#include "analyzer/views/cost_table.h"
#include "analyzer/views/naming.h"

// The first columns, which are for programs.
enum {
	COMPARE_COLUMN_NAME,
	COMPARE_COLUMN_OBJECT,
	COMPARE_COLUMN_FUNCTION,
	COMPARE_COLUMN_FILE,
	COMPARE_COLUMN_LINE,
	COMPARE_COLUMN_BASE,
	COMPARE_COLUMN_BASE_ERROR,
	COMPARE_FIXED_COLUMNS
};

struct compare_table {
	struct cost_table costs; // For its report, metrics and order.
	struct comparison *comparison;
	struct labeller labeller;
	enum compare_mode mode;
};

// One row's place in the comparison.
struct compared {
	uint32_t site;
	uint32_t call; // INDEX_NONE for the site's own costs.
};

// `kind` is TABLE_FLAT or TABLE_ATTRIBUTED. All zeros can be deinitialised.
struct error *compare_table_init(struct compare_table *table,
				 const struct analysis *analysis,
				 const char *report_name, enum table_kind kind,
				 enum granularity granularity);
void compare_table_deinit(struct compare_table *table);

// The title, how each total changed and where, and what the marks mean.
void compare_table_add_heading(struct compare_table *table,
			       const char *subject);

// `label` is what people see; NULL for the site's.
struct cell *compare_table_add_row(struct compare_table *table, struct row row,
				   struct compared subject, const char *label);

// A row that has only a label, for people.
void compare_table_add_text(struct compare_table *table, const char *label);

// Compares one side with the base, in the sort metric.
struct verdict compare_table_judge(const struct compare_table *table,
				   struct compared subject, size_t side);

// For cost_table_sort(): the largest change comes first.
struct rank compare_table_rank(const struct compare_table *table,
			       struct compared subject, uint32_t index);

// Every site but <Total>, in that order.
struct ranking compare_table_rank_sites(const struct compare_table *table);

#endif
