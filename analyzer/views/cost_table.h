// analyzer/views/cost_table.h: a report whose columns are the view's metrics.
#ifndef ERPROF_COST_TABLE_H
#define ERPROF_COST_TABLE_H

#include "analyzer/views/analysis.h"

enum table_kind {
	TABLE_FLAT, // Exclusive and inclusive, as chosen.
	TABLE_EXCLUSIVE, // For what has no callees, such as threads.
	TABLE_ATTRIBUTED,
	// For callers and callees: attributed values, and in JSON and CSV
	// exclusive and inclusive ones too.
	TABLE_PANELS,
	TABLE_RECORDS, // Every metric, with sizes and addresses.
};

// What one row costs. Amounts that are NULL leave their cells blank.
struct costs {
	const struct amount *exclusive, *inclusive, *attributed;
	const struct amount *whole; // What percentages are shares of.
	const char *name; // For programs.
	const char *label; // For people; NULL for the same.
	// For the size and address columns; optional.
	const struct function *function;
	uint64_t elf_addr;
	// The row is a line or an instruction, so the function's size is not
	// shown for it.
	bool is_part;
};

struct cost_table {
	struct report report; // More columns may follow, before any row.
	const struct analysis *analysis;
	struct metric_choices choices; // Of the report's first columns.
	struct metric_choice sort; // In an aspect that the table has.
};

// The report's first column is the name for programs, under the key "name".
void cost_table_init(struct cost_table *table, const struct analysis *analysis,
		     const char *report_name, enum table_kind kind);
void cost_table_deinit(struct cost_table *table);

// Adds the line "Functions sorted by metric: Exclusive Total CPU Time".
void cost_table_add_title(struct cost_table *table, const char *subject);

// Like report_add_row(), with the names and metrics filled in.
struct cell *cost_table_add_row(struct cost_table *table, struct row row,
				const struct costs *costs);

static inline const char *metric_column_unit(const struct metric *metric)
{
	return metric->unit == UNIT_NS ? "sec." : NULL;
}

struct column metric_column(struct cost_table *table,
			    struct metric_choice choice);

// One value in its unit, with its share of `whole` (optional).
struct cell metric_cell(const struct metric *metric,
			const struct amount *amounts,
			const struct amount *whole);

// The sort key of one row. Rows are sorted before they are added, so that only
// those within the limit need to be formatted.
struct rank {
	double value, tie_value;
	const char *name;
	uint32_t index; // The caller's; it breaks the last ties.
};

DEFINE_VECTOR(ranking, struct rank);

struct rank cost_table_rank(const struct cost_table *table,
			    const struct costs *costs, uint32_t index);
void cost_table_sort(const struct cost_table *table, struct ranking *ranking);
void ranking_deinit(struct ranking *ranking);

#endif
