// analyzer/table/print.h: a report as text, CSV, JSON or HTML.
#ifndef ERPROF_PRINT_H
#define ERPROF_PRINT_H

#include <stdio.h>

#include "analyzer/table/report.h"

enum print_mode {
	PRINT_TEXT,
	PRINT_DELIMITED,
	PRINT_HTML,
	PRINT_CSV,
	PRINT_JSON,
};

struct printer {
	FILE *out;
	enum print_mode mode;
	char delimiter; // Of PRINT_DELIMITED.
	size_t width; // Text cuts names to fit this many columns; 0 never does.
	// Remarks on the data, which JSON and HTML include.
	char *const *notes;
	size_t note_count;
};

// A failure to write is left in the stream's error flag.
void print_report(const struct printer *printer, const struct report *report);

static inline bool printer_includes(const struct printer *printer,
				    enum audience audience)
{
	bool for_programs =
		printer->mode == PRINT_CSV || printer->mode == PRINT_JSON;
	return audience != (for_programs ? FOR_PEOPLE : FOR_PROGRAMS);
}

// Writes prose, made printable and folded at spaces to `width` columns (0: not
// at all). Lines after the first are indented as far as `prefix` is long.
void print_paragraph(FILE *out, const char *prefix, const char *text,
		     size_t width);

// The rest is for the printers themselves.
void print_text(const struct printer *printer, const struct report *report);
void print_delimited(const struct printer *printer,
		     const struct report *report);
void print_html(const struct printer *printer, const struct report *report);
void print_csv(const struct printer *printer, const struct report *report);
void print_json(const struct printer *printer, const struct report *report);

// A value as people see it: a new, printable string. With `aligned`, an exact
// zero is "0." padded to the length of its neighbours.
char *format_value(const struct column *column, const struct cell *cell,
		   bool aligned);
char *format_percent(const struct cell *cell, bool aligned);

#endif
