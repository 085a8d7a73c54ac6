#include "analyzer/table/print.h"

#include <inttypes.h>

#include "common/base/text.h"

void print_report(const struct printer *printer, const struct report *report)
{
	static void (*const printers[])(const struct printer *,
					const struct report *) = {
		[PRINT_TEXT] = print_text, [PRINT_DELIMITED] = print_delimited,
		[PRINT_HTML] = print_html, [PRINT_CSV] = print_csv,
		[PRINT_JSON] = print_json,
	};
	printers[printer->mode](printer, report);
}

void print_paragraph(FILE *out, const char *prefix, const char *text,
		     size_t width)
{
	AUTO_FREE char *printable = text_printable(text);
	size_t indent = strlen(prefix);
	size_t room = width > indent ? width - indent : SIZE_MAX;
	const char *rest = printable;
	fputs(prefix, out);
	while (strnlen(rest, room) == room && rest[room]) {
		const char *space = memrchr(rest, ' ', room + 1);
		if (!space)
			space = strchr(rest, ' ');
		if (!space)
			break;
		fprintf(out, "%.*s\n%*s", (int)(space - rest), rest,
			(int)indent, "");
		rest = space + 1;
	}
	fprintf(out, "%s\n", rest);
}

// Formats a number as printf("%.*f") does. With printf() itself this would be a
// tenth of the time that a function table takes, so the digits of ordinary
// positive numbers are made here. A number very near to halfway between two
// results still goes to printf(), which rounds exactly.
static char *format_real(const char *prefix, double value, int decimals,
			 bool aligned)
{
	static const double powers[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6 };
	if (value == 0)
		return xasprintf("%s0.%*s", prefix, aligned ? decimals : 0, "");
	double scaled = decimals > 0 && decimals < (int)ARRAY_SIZE(powers)
				? value * powers[decimals]
				: -1;
	double rounded = floor(scaled + 0.5);
	if (*prefix || !(scaled > 0 && scaled < 1e12) ||
	    fabs(scaled - rounded) > 0.499)
		return xasprintf("%s%.*f", prefix, decimals, value);

	char text[24] = "";
	char *start = text + sizeof(text) - 1;
	for (uint64_t left = (uint64_t)rounded; left || decimals >= 0;
	     left /= 10) {
		*--start = (char)('0' + left % 10);
		if (--decimals == 0)
			*--start = '.';
	}
	return xstrdup(start);
}

char *format_label(const struct report_label *label)
{
	return label->run_count > 1
		       ? xasprintf("Input: %s, run %zu of %zu", label->input,
				   label->run, label->run_count)
		       : xasprintf("Input: %s", label->input);
}

static const char *number_prefix(const struct column *column, bool is_negative)
{
	if (column->prefix)
		return column->prefix;
	return column->is_signed && !is_negative ? "+" : "";
}

char *format_value(const struct column *column, const struct cell *cell,
		   bool aligned)
{
	switch (cell->kind) {
	case CELL_NULL:
		return xstrdup("-");
	case CELL_INTEGER:
		return xasprintf("%s%" PRId64,
				 number_prefix(column, cell->integer < 0),
				 cell->integer);
	case CELL_REAL:
		return format_real(
			number_prefix(column, cell->real < 0), cell->real,
			column->decimals ? column->decimals : 3, aligned);
	case CELL_BOOLEAN:
		return xstrdup(cell->integer ? "yes" : "no");
	case CELL_TEXT:
		return text_printable(cell->text);
	default:
		return xstrdup("");
	}
}

char *format_percent(const struct cell *cell, bool aligned)
{
	return cell->has_percent ? format_real("", cell->percent, 2, aligned)
				 : xstrdup("");
}
