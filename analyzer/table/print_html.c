// Prints a report in gprofng's html mode: a plain page with one table.
#include "analyzer/table/print.h"

#include "common/base/activity.h"
#include "common/base/text.h"

static const char style[] =
	"<style>\n"
	"table { border-collapse: collapse; font-family: monospace }\n"
	"th, td { border: 1px solid #999; padding: 2px 8px }\n"
	"td { text-align: right; white-space: pre }\n"
	"td.text { text-align: left }\n"
	"th.sorted, tr.marked, td.marked { background: #fe96 }\n"
	"</style>\n";

static void put_element(FILE *out, const char *start_tag, const char *text,
			const char *end_tag)
{
	AUTO_FREE char *printable = text_printable(text ? text : "");
	fputs(start_tag, out);
	for (const char *at = printable; *at; at++) {
		if (*at == '<')
			fputs("&lt;", out);
		else if (*at == '>')
			fputs("&gt;", out);
		else if (*at == '&')
			fputs("&amp;", out);
		else
			putc(*at, out);
	}
	fputs(end_tag, out);
}

// Prints the two rows of headings. Returns the number of cells in a row.
static int print_headings(const struct printer *printer,
			  const struct report *report)
{
	FILE *out = printer->out;
	int count = 0;
	fputs("<tr>", out);
	vector_for_each(column, &report->columns) {
		if (!printer_includes(printer, column->audience))
			continue;
		int span = !column->hides_value + column->shows_percent;
		fprintf(out, "<th colspan=\"%d\"%s>", span,
			column->is_sort_key ? " class=\"sorted\"" : "");
		put_element(out, "", column->group,
			    column->group ? "<br>" : "");
		put_element(out, "", column->flavor, column->flavor ? " " : "");
		put_element(out, "", column->heading, "</th>");
		count += span;
	}
	fputs("</tr>\n<tr>", out);
	vector_for_each(column, &report->columns) {
		if (!printer_includes(printer, column->audience))
			continue;
		if (!column->hides_value)
			put_element(out, "<th>", column->unit, "</th>");
		if (column->shows_percent)
			fputs("<th>%</th>", out);
	}
	fputs("</tr>\n", out);
	return count;
}

static void put_cell(FILE *out, const struct column *column,
		     const struct cell *cell)
{
	if (!column->hides_value) {
		AUTO_FREE char *value = format_value(column, cell, true);
		const char *number_tag =
			cell->flagged ? "<td class=\"marked\">" : "<td>";
		put_element(out,
			    cell->kind == CELL_TEXT ? "<td class=\"text\">"
						    : number_tag,
			    value, "</td>");
	}
	if (column->shows_percent) {
		AUTO_FREE char *percent = format_percent(cell, true);
		put_element(out, "<td>", percent, "</td>");
	}
}

static void print_table(const struct printer *printer,
			const struct report *report)
{
	FILE *out = printer->out;
	fputs("<table>\n", out);
	int span = print_headings(printer, report);
	for (size_t i = 0; i < report->rows.count && !activity_must_stop();
	     i++) {
		const struct row *row = &report->rows.items[i];
		if (!printer_includes(printer, row->audience))
			continue;
		if (row->kind != ROW_CELLS) {
			fprintf(out, "<tr><th colspan=\"%d\">", span);
			put_element(out, "", row->caption, "</th></tr>\n");
			continue;
		}
		fputs(row->hot || row->starred ? "<tr class=\"marked\">"
					       : "<tr>",
		      out);
		for (size_t j = 0; j < report->columns.count; j++) {
			const struct column *column = &report->columns.items[j];
			if (printer_includes(printer, column->audience))
				put_cell(out, column,
					 &report_cells(report, i)[j]);
		}
		fputs("</tr>\n", out);
	}
	fputs("</table>\n", out);
}

void print_html(const struct printer *printer, const struct report *report)
{
	FILE *out = printer->out;
	fputs("<!DOCTYPE html>\n<html><meta charset=\"utf-8\">\n", out);
	put_element(out, "<title>",
		    report->lines.count ? report->lines.items[0] : report->name,
		    "</title>\n");
	fputs(style, out);
	if (printer->label) {
		AUTO_FREE char *label = format_label(printer->label);
		put_element(out, "<h2>", label, "</h2>\n");
	}
	fputs("<pre>\n", out);
	vector_for_each(line, &report->lines)
		put_element(out, "", *line, "\n");
	fputs("</pre>\n", out);

	bool has_table = false;
	vector_for_each(column, &report->columns)
		has_table |= printer_includes(printer, column->audience);
	if (has_table)
		print_table(printer, report);
	if (!report->has_notes_in_lines)
		for (size_t i = 0; i < printer->note_count; i++)
			put_element(out, "<p>Note: ", printer->notes[i],
				    "</p>\n");
	fputs("</html>\n", out);
}
