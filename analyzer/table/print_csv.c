// Prints a report as CSV for programs, or in gprofng's delimited mode. That
// mode has the same columns and rounding as text, with each value in quotes.
#include "analyzer/table/print.h"

#include <inttypes.h>

#include "common/base/activity.h"
#include "common/base/text.h"

struct sheet {
	FILE *out;
	char delimiter;
	bool quotes_all;
	bool in_row;
	const struct report_label *label; // If set, it starts each row of data.
};

static void start_field(struct sheet *sheet)
{
	if (sheet->in_row)
		putc(sheet->delimiter, sheet->out);
	sheet->in_row = true;
}

static void end_row(struct sheet *sheet)
{
	putc('\n', sheet->out);
	sheet->in_row = false;
}

static void put_text(struct sheet *sheet, const char *text)
{
	AUTO_FREE char *printable = text_printable(text ? text : "");
	// Some spreadsheets split at semicolons, whatever the file uses.
	bool quoted = sheet->quotes_all || strpbrk(printable, "\",; ");
	char first = printable[strspn(printable, " ")];
	start_field(sheet);
	if (quoted)
		putc('"', sheet->out);
	if (first && strchr("=+-@", first))
		// Without an apostrophe, a spreadsheet would run this as a
		// formula.
		putc('\'', sheet->out);
	for (const char *at = printable; *at; at++) {
		if (*at == '"')
			putc('"', sheet->out);
		putc(*at, sheet->out);
	}
	if (quoted)
		putc('"', sheet->out);
}

// Writes a cell for a program to read, so numbers are not rounded as in text.
static void put_exact(struct sheet *sheet, struct cell cell)
{
	if (cell.kind == CELL_TEXT) {
		put_text(sheet, cell.text);
		return;
	}
	start_field(sheet);
	if (cell.kind == CELL_INTEGER)
		fprintf(sheet->out, "%" PRId64, cell.integer);
	else if (cell.kind == CELL_REAL)
		fprintf(sheet->out, "%.15g", cell.real);
	else if (cell.kind == CELL_BOOLEAN)
		fputs(cell.integer ? "true" : "false", sheet->out);
}

static void put_label(struct sheet *sheet)
{
	if (!sheet->label)
		return;
	put_text(sheet, sheet->label->input);
	put_exact(sheet, cell_count(sheet->label->run));
}

// Whether these keys differ from those of the report before, which they then
// replace in the label.
static bool are_new_keys(struct report_label *label, const char *const *keys,
			 size_t count)
{
	char *joined = xstrdup("");
	for (size_t i = 0; i < count; i++)
		joined = reconcat(joined, joined, keys[i], ",", NULL);
	bool is_new = !label->csv_keys || strcmp(label->csv_keys, joined) != 0;
	free(label->csv_keys);
	label->csv_keys = joined;
	return is_new;
}

// A report that has no table has the keys of its fields as headings.
static void print_keys(const struct printer *printer,
		       const struct report *report, struct sheet *sheet)
{
	VECTOR(const char *) keys = { 0 };
	if (printer->label) {
		vector_push(&keys, "input");
		vector_push(&keys, "input_run");
	}
	for (size_t i = 0; !report->columns.count && i < report->fields.count;
	     i++)
		vector_push(&keys, report->fields.items[i].key);
	vector_for_each(column, &report->columns) {
		if (!printer_includes(printer, column->audience))
			continue;
		vector_push(&keys, column->key ?: "");
		if (column->percent_key)
			vector_push(&keys, column->percent_key);
	}
	if (!printer->label ||
	    are_new_keys(printer->label, keys.items, keys.count)) {
		vector_for_each(key, &keys)
			put_text(sheet, *key);
		end_row(sheet);
	}
	vector_deinit(&keys);
}

static void put_csv_cell(struct sheet *sheet, const struct column *column,
			 const struct cell *cell)
{
	put_exact(sheet, *cell);
	if (column->percent_key)
		put_exact(sheet,
			  cell_real(cell->has_percent ? cell->percent : NAN));
}

static void print_rows(const struct printer *printer,
		       const struct report *report, struct sheet *sheet,
		       void (*put_cell)(struct sheet *, const struct column *,
					const struct cell *))
{
	for (size_t i = 0; i < report->rows.count && !activity_must_stop();
	     i++) {
		const struct row *row = &report->rows.items[i];
		if (row->kind != ROW_CELLS ||
		    !printer_includes(printer, row->audience))
			continue;
		const struct cell *cell = report_cells(report, i);
		put_label(sheet);
		vector_for_each(column, &report->columns) {
			if (printer_includes(printer, column->audience))
				put_cell(sheet, column, cell);
			cell++;
		}
		end_row(sheet);
	}
}

void print_csv(const struct printer *printer, const struct report *report)
{
	struct sheet sheet = { .out = printer->out,
			       .delimiter = ',',
			       .label = printer->label };
	print_keys(printer, report, &sheet);
	if (report->columns.count) {
		print_rows(printer, report, &sheet, put_csv_cell);
		return;
	}
	put_label(&sheet);
	vector_for_each(field, &report->fields)
		put_exact(&sheet, field->value);
	end_row(&sheet);
}

// Consumes `number`.
static void put_number(struct sheet *sheet, char *number)
{
	start_field(sheet);
	fprintf(sheet->out, "\"%s\"", number);
	free(number);
}

static void put_delimited_cell(struct sheet *sheet, const struct column *column,
			       const struct cell *cell)
{
	if (cell->kind == CELL_TEXT || cell->kind == CELL_NULL) {
		if (!column->hides_value)
			put_text(sheet, cell->text);
	} else if (!column->hides_value) {
		struct column unsigned_column = *column;
		// A spreadsheet would take a leading "+" for a formula.
		unsigned_column.is_signed = false;
		put_number(sheet, format_value(&unsigned_column, cell, false));
	}
	if (column->shows_percent)
		put_number(sheet, format_percent(cell, false));
}

enum heading_row {
	HEADING_GROUP,
	HEADING_FLAVOR,
	HEADING_TITLE,
	HEADING_UNIT,
};

static void put_heading(struct sheet *sheet, const struct column *column,
			enum heading_row row, bool is_percent)
{
	const char *unit = column->unit ? column->unit : "";
	AUTO_FREE char *marked_unit = xasprintf(
		"%c  %s%s%s", column->is_sort_key ? 'V' : ' ',
		is_percent || !*unit ? "" : "(", is_percent ? "%" : unit,
		is_percent || !*unit ? "" : ")");
	const char *texts[] = {
		[HEADING_GROUP] = column->group,
		[HEADING_FLAVOR] =
			column->flavor ? column->flavor : column->heading,
		[HEADING_TITLE] = column->flavor ? column->heading : "",
		[HEADING_UNIT] = marked_unit,
	};
	put_text(sheet, texts[row]);
}

void print_delimited(const struct printer *printer, const struct report *report)
{
	bool has_table = false, has_groups = false;
	vector_for_each(column, &report->columns) {
		has_table |= printer_includes(printer, column->audience);
		has_groups |= column->group != NULL;
	}
	struct sheet sheet = { .out = printer->out,
			       .delimiter = printer->delimiter,
			       .quotes_all = true };
	if (printer->label) {
		AUTO_FREE char *label = format_label(printer->label);
		put_text(&sheet, label);
		end_row(&sheet);
	}
	if (!has_table) {
		vector_for_each(line, &report->lines) {
			put_text(&sheet, *line);
			end_row(&sheet);
		}
		return;
	}

	for (enum heading_row row = has_groups ? HEADING_GROUP : HEADING_FLAVOR;
	     row <= HEADING_UNIT; row++) {
		vector_for_each(column, &report->columns) {
			if (!printer_includes(printer, column->audience))
				continue;
			if (!column->hides_value)
				put_heading(&sheet, column, row, false);
			if (column->shows_percent)
				put_heading(&sheet, column, row, true);
		}
		end_row(&sheet);
	}
	print_rows(printer, report, &sheet, put_delimited_cell);
}
