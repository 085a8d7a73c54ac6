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

// Says whose figures a report has, where each run gets a report of its own.
struct report_label {
	const char *input;
	size_t run, run_count; // Within the input, from 1.
	bool is_last; // No other run's report follows.
	// The keys of the latest CSV headings, owned. They are not printed
	// again, so that the reports form one table.
	char *csv_keys;
};

struct printer {
	FILE *out;
	enum print_mode mode;
	char delimiter; // Of PRINT_DELIMITED.
	size_t width; // Text cuts names to fit this many columns; 0 never does.
	// Remarks on the data, which JSON and HTML include.
	char *const *notes;
	size_t note_count;
	struct report_label *label; // Optional.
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

// The label as people see it, in a new string.
char *format_label(const struct report_label *label);

// A value as people see it: a new, printable string. With `aligned`, an exact
// zero is "0." padded to the length of its neighbours.
char *format_value(const struct column *column, const struct cell *cell,
		   bool aligned);
char *format_percent(const struct cell *cell, bool aligned);

#endif
