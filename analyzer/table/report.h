// analyzer/table/report.h: what a view builds and a printer writes.
//
// A report is some lines of prose, some single values, and a table. Text in it
// may hold any bytes: each printer makes it safe for its own readers.
#ifndef ERPROF_REPORT_H
#define ERPROF_REPORT_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/vector.h"

enum audience {
	FOR_ALL,
	FOR_PEOPLE, // Text, HTML and gprofng's delimited mode.
	FOR_PROGRAMS, // JSON and CSV.
};

enum cell_kind {
	CELL_BLANK, // Does not apply: JSON leaves the key out.
	CELL_NULL, // Not measured: JSON has null, and people see "-".
	CELL_INTEGER,
	CELL_REAL,
	CELL_BOOLEAN,
	CELL_TEXT,
};

struct cell {
	enum cell_kind kind;
	bool flagged; // Past a threshold: people see "!" after it.
	bool has_percent;
	double percent;
	union {
		int64_t integer; // Also a boolean's.
		double real; // Finite.
		const char
			*text; // Must outlive the report: see report_format().
	};
};

// What a column holds, for side_by_side.h.
enum figure_kind {
	FIGURE_NONE, // It describes the row, and is the same in every run.
	FIGURE_COST, // A metric that adds up. A run without the row has 0.
	FIGURE_FORMULA,
};

// Its strings must outlive the report.
struct column {
	const char *key; // For programs: "e.totalcpu".
	const char *percent_key; // If programs get the percentages too.
	enum audience audience;

	// For people. Only the heading is needed.
	const char *heading; // "Total CPU Time"
	const char *brief_heading; // "Total CPU"
	const char *flavor; // "Exclusive", which text cuts to "Excl."
	const char *unit; // "sec."
	const char *group; // Above the rest: the experiment, in a comparison.
	const char *prefix; // Before each number: "x ".
	int decimals; // Of a real number; 0 means 3.
	bool is_signed; // Numbers that are not negative get a "+".
	bool hides_value, shows_percent;
	bool is_sort_key;
	// Stars and a tree's branches are drawn in front of this column.
	bool is_name;

	enum figure_kind figure;
};

enum row_kind {
	ROW_CELLS,
	ROW_GAP, // An empty line, in text only.
	ROW_RULE, // "======= CAPTION", for people only.
};

struct row {
	enum row_kind kind;
	enum audience audience;
	const char *caption;
	const char *brief_name; // For a terminal that the name does not fit.
	bool starred; // "*" before the name.
	bool hot; // "##" in the margin.
	// Rows of different runs match if they have the same identity. With 0,
	// they match by the text of their first cell.
	uint32_t identity;

	// In a tree, where rows come in depth-first order.
	uint32_t depth;
	bool has_next_sibling;

	// In a report with lists, consecutive rows with the same `block` become
	// one JSON object. The row whose `list` is NULL gives its keys, and
	// each other row goes into the array that its `list` names.
	uint32_t block;
	const char *list;
};

enum layout {
	LAYOUT_TABLE, // As -functions.
	LAYOUT_TREE, // As -calltree.
	LAYOUT_LIST, // As -thread_list: one line of headings, underlined.
	LAYOUT_RECORDS, // As -fsummary: "heading: value" for each cell.
};

struct field {
	const char *key;
	struct cell value;
};

// Start with { .name = "functions" }, and add every column before any row.
struct report {
	const char *name; // JSON's "report".
	enum layout layout;
	bool has_margin; // Leaves room for "##".
	bool keeps_long_names; // Even on a terminal that is too narrow.
	// Text is fitted to 80 columns even if the output is not a terminal.
	bool always_fits;
	// The profile's notes are among `lines`, so printers must not add them
	// again.
	bool has_notes_in_lines;
	// The report is refused if the inputs have only counts, since it would
	// be a table of zeros.
	bool needs_samples;
	const char *const *lists; // Optional; ends with NULL.

	VECTOR(const char *) lines; // For people: the title and other prose.
	// For programs. CSV has them only if there are no columns.
	VECTOR(struct field) fields;
	VECTOR(struct column) columns;
	VECTOR(struct row) rows;
	VECTOR(struct cell) cells;
	VECTOR(char *) strings;
};

void report_deinit(struct report *report);

// A string that lasts as long as the report.
const char *report_format(struct report *report, const char *format, ...)
	PRINTF_LIKE(2, 3);

void report_add_line(struct report *report, const char *format, ...)
	PRINTF_LIKE(2, 3);
void report_add_empty_line(struct report *report);
void report_add_field(struct report *report, const char *key,
		      struct cell value);

// Returns the column's index.
size_t report_add_column(struct report *report, struct column column);

// Returns the row's cells, all blank; valid until the next row is added.
struct cell *report_add_row(struct report *report, struct row row);

static inline const struct cell *report_cells(const struct report *report,
					      size_t row)
{
	return report->cells.items + row * report->columns.count;
}

static inline struct cell cell_null(void)
{
	return (struct cell){ .kind = CELL_NULL };
}

static inline struct cell cell_integer(int64_t value)
{
	return (struct cell){ .kind = CELL_INTEGER, .integer = value };
}

static inline struct cell cell_boolean(bool value)
{
	return (struct cell){ .kind = CELL_BOOLEAN, .integer = value };
}

// Null unless `value` is finite.
static inline struct cell cell_real(double value)
{
	return isfinite(value)
		       ? (struct cell){ .kind = CELL_REAL, .real = value }
		       : cell_null();
}

static inline struct cell cell_count(uint64_t value)
{
	return value <= INT64_MAX ? cell_integer((int64_t)value)
				  : cell_real((double)value);
}

static inline struct cell cell_seconds(uint64_t time_ns)
{
	return cell_real((double)time_ns / NS_PER_S);
}

// Null if `text` is NULL.
static inline struct cell cell_text(const char *text)
{
	return text ? (struct cell){ .kind = CELL_TEXT, .text = text }
		    : cell_null();
}

#endif
