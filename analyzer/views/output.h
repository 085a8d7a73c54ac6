// analyzer/views/output.h: the stream that reports go to, and remarks beside
// it.
//
// Views open no file. analyzer/cli/files.h does, and sets the stream here.
#ifndef ERPROF_VIEWS_OUTPUT_H
#define ERPROF_VIEWS_OUTPUT_H

#include "analyzer/table/print.h"
#include "common/base/error.h"

struct report_output {
	struct printer printer; // The stream and the print mode.
	const char *file_name; // NULL for standard output or standard error.
	// An echo is the line with which -metrics or -sort confirms a setting.
	// It is held back until a report is printed as text, so that it never
	// gets into JSON, CSV or an export.
	VECTOR(char *) pending_echoes;
};

// Writes the pending echoes and the report. `printer` is the output's own, with
// the width and the notes filled in.
struct error *output_print(struct report_output *output,
			   const struct printer *printer,
			   const struct report *report);

struct error *output_flush(const struct report_output *output);

// Writes the pending echoes if the print mode is text, and forgets them.
void output_flush_echoes(struct report_output *output);
void output_drop_echoes(struct report_output *output);

// Prints "analyze: TEXT" on standard error, unless the user has interrupted.
void print_remark(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
