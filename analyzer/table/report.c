#include "analyzer/table/report.h"

#include <assert.h>
#include <stdarg.h>

void report_deinit(struct report *report)
{
	vector_for_each(string, &report->strings)
		free(*string);
	vector_deinit(&report->strings);
	vector_deinit(&report->lines);
	vector_deinit(&report->fields);
	vector_deinit(&report->columns);
	vector_deinit(&report->rows);
	vector_deinit(&report->cells);
}

PRINTF_LIKE(2, 0)
static const char *keep_formatted(struct report *report, const char *format,
				  va_list args)
{
	char *text = xvasprintf(format, args);
	vector_push(&report->strings, text);
	return text;
}

const char *report_format(struct report *report, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const char *text = keep_formatted(report, format, args);
	va_end(args);
	return text;
}

void report_add_line(struct report *report, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vector_push(&report->lines, keep_formatted(report, format, args));
	va_end(args);
}

void report_add_empty_line(struct report *report)
{
	vector_push(&report->lines, "");
}

void report_add_field(struct report *report, const char *key, struct cell value)
{
	vector_push(&report->fields, (struct field){ key, value });
}

size_t report_add_column(struct report *report, struct column column)
{
	assert(!report->rows.count); // Each row has a cell for every column.
	vector_push(&report->columns, column);
	return report->columns.count - 1;
}

struct cell *report_add_row(struct report *report, struct row row)
{
	vector_push(&report->rows, row);
	size_t count = report->columns.count;
	vector_reserve(&report->cells, report->cells.count + count);
	struct cell *cells = report->cells.items + report->cells.count;
	report->cells.count += count;
	return memset(cells, 0, count * sizeof(*cells));
}
