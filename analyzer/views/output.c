#include "analyzer/views/output.h"

#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/activity.h"
#include "common/base/file.h"
#include "common/base/progress_line.h"
#include "common/base/terminal.h"

void print_remark(const char *format, ...)
{
	if (activity_was_cut())
		return;
	progress_line_hide();
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	print_paragraph(stderr, "analyze: ", text, terminal_width(stderr));
}

void output_drop_echoes(struct report_output *output)
{
	vector_for_each(echo, &output->pending_echoes)
		free(*echo);
	vector_deinit(&output->pending_echoes);
}

void output_flush_echoes(struct report_output *output)
{
	if (output->pending_echoes.count)
		progress_line_make_way(output->printer.out);
	if (output->printer.mode == PRINT_TEXT)
		vector_for_each(echo, &output->pending_echoes)
			print_paragraph(output->printer.out, "", *echo, 0);
	output_drop_echoes(output);
}

struct error *output_flush(const struct report_output *output)
{
	return stream_flush(output->printer.out,
			    output->file_name ?: "standard output");
}

struct error *output_print(struct report_output *output,
			   const struct printer *printer,
			   const struct report *report)
{
	FILE *out = printer->out;
	progress_line_make_way(out);
	output_flush_echoes(output);
	struct stat before;
	bool is_file = fflush(out) == 0 && fstat(fileno(out), &before) == 0 &&
		       S_ISREG(before.st_mode);
	print_report(printer, report);
	if (!activity_was_cut())
		return output_flush(output);

	// The user interrupted the printing. Whoever reads the file later could
	// take the part for the whole report, so remove it again.
	fflush(out);
	if (is_file && ftruncate(fileno(out), before.st_size) == 0)
		fseeko(out, before.st_size, SEEK_SET);
	return error_new("interrupted");
}
