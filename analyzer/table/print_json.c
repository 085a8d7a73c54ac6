// Prints a report as one JSON object on one line. Each row is converted and
// written by itself, so that the whole table is never in memory as JSON.
#include "analyzer/table/print.h"

#include <jansson.h>

#include "common/base/activity.h"
#include "common/base/text.h"

// 15 digits keep every nanosecond of ten days, and print 0.1 as 0.1.
#define DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

static json_t *printable_string(const char *text)
{
	AUTO_FREE char *printable = text_printable(text);
	return json_string_nocheck(printable);
}

static void set(json_t *object, const char *key, json_t *value)
{
	AUTO_FREE char *printable = text_printable(key);
	json_object_set_new_nocheck(object, printable, value);
}

static void set_cell(json_t *object, const char *key, const struct cell *cell)
{
	switch (cell->kind) {
	case CELL_BLANK:
		break;
	case CELL_NULL:
		set(object, key, json_null());
		break;
	case CELL_INTEGER:
		set(object, key, json_integer(cell->integer));
		break;
	case CELL_REAL:
		set(object, key, json_real(cell->real));
		break;
	case CELL_BOOLEAN:
		set(object, key, json_boolean(cell->integer));
		break;
	case CELL_TEXT:
		set(object, key, printable_string(cell->text));
		break;
	}
}

static void set_cells(json_t *object, const struct report *report, size_t row)
{
	for (size_t i = 0; i < report->columns.count; i++) {
		const struct column *column = &report->columns.items[i];
		const struct cell *cell = &report_cells(report, row)[i];
		if (column->audience == FOR_PEOPLE)
			continue;
		set_cell(object, column->key, cell);
		if (column->percent_key && cell->has_percent)
			set(object, column->percent_key,
			    json_real(cell->percent));
	}
}

static bool is_included(const struct row *row)
{
	return row->kind == ROW_CELLS && row->audience != FOR_PEOPLE;
}

// Makes the JSON object for row `*at`, and moves `*at` past the rows that it
// used. In a report with lists, these are all the rows of one block: for
// example a function, with its callers and callees as arrays inside it.
static json_t *take_block(const struct report *report, size_t *at)
{
	const struct row *rows = report->rows.items;
	size_t first = (*at)++;
	while (report->lists && *at < report->rows.count &&
	       (!is_included(&rows[*at]) ||
		rows[*at].block == rows[first].block))
		++*at;

	json_t *object = json_object();
	for (size_t i = first; i < *at; i++)
		if (is_included(&rows[i]) && !rows[i].list)
			set_cells(object, report, i);
	for (const char *const *list = report->lists; list && *list; list++)
		set(object, *list, json_array());
	for (size_t i = first; i < *at; i++) {
		if (!is_included(&rows[i]) || !rows[i].list)
			continue;
		json_t *member = json_object();
		set_cells(member, report, i);
		json_array_append_new(json_object_get(object, rows[i].list),
				      member);
	}
	return object;
}

static void print_rows(FILE *out, const struct report *report)
{
	const char *separator = "";
	fputs(",\"rows\":[", out);
	for (size_t at = 0; at < report->rows.count && !activity_must_stop();) {
		if (!is_included(&report->rows.items[at])) {
			at++;
			continue;
		}
		json_auto_t *row = take_block(report, &at);
		fputs(separator, out);
		json_dumpf(row, out, DUMP_FLAGS);
		separator = ",";
	}
	putc(']', out);
}

void print_json(const struct printer *printer, const struct report *report)
{
	json_auto_t *head = json_object();
	set(head, "report", printable_string(report->name));
	if (printer->label) {
		set(head, "input", printable_string(printer->label->input));
		set(head, "input_run",
		    json_integer((json_int_t)printer->label->run));
	}
	vector_for_each(field, &report->fields)
		set_cell(head, field->key, &field->value);
	if (printer->note_count || report->has_notes_in_lines) {
		json_t *notes = json_array();
		for (size_t i = 0; i < printer->note_count; i++)
			json_array_append_new(
				notes, printable_string(printer->notes[i]));
		set(head, "notes", notes);
	}

	putc('{', printer->out);
	json_dumpf(head, printer->out, DUMP_FLAGS | JSON_EMBED);
	if (report->columns.count)
		print_rows(printer->out, report);
	fputs("}\n", printer->out);
}
