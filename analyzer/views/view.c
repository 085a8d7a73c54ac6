#include "analyzer/views/view.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/object/object.h"
#include "analyzer/query/events.h"
#include "analyzer/query/selection.h"
#include "common/base/activity.h"
#include "common/base/progress_line.h"
#include "common/base/terminal.h"

void view_remark(const char *format, ...)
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

void view_drop_echoes(struct view *view)
{
	vector_for_each(echo, &view->pending_echoes)
		free(*echo);
	vector_deinit(&view->pending_echoes);
}

void view_flush_echoes(struct view *view)
{
	if (view->pending_echoes.count)
		progress_line_make_way(view->printer.out);
	if (view->printer.mode == PRINT_TEXT)
		vector_for_each(echo, &view->pending_echoes)
			print_paragraph(view->printer.out, "", *echo, 0);
	view_drop_echoes(view);
}

static void print_notes(const struct view *view, FILE *out, const char *prefix)
{
	if (view->profile)
		vector_for_each(note, &view->profile->notes)
			print_paragraph(out, prefix, *note,
					terminal_width(out));
}

static struct error *flush_output(const struct view *view)
{
	FILE *out = view->printer.out;
	if (fflush(out) == 0 && !ferror(out))
		return NULL;
	clearerr(out);
	return error_from_errno(errno, "cannot write %s",
				view->out_path ? view->out_path
					       : "standard output");
}

void view_repeat_notes(const struct view *view)
{
	if (view->profile && view->profile->notes.count)
		progress_line_hide();
	print_notes(view, stderr, "analyze: note: ");
}

struct error *view_finish_output(struct view *view)
{
	struct error *err = flush_output(view);
	if (!activity_was_cut())
		view_repeat_notes(view);
	return err;
}

bool view_has_only_counts(const struct view *view)
{
	vector_for_each(run, &view->profile->runs) {
		if (run->experiment->channels.count ||
		    !run->experiment->counts.counters.count)
			return false;
	}
	return true;
}

// Such a report has metrics, but no column for each input.
static bool adds_inputs_up(const struct report *report)
{
	vector_for_each(column, &report->columns)
		if (column->flavor)
			return !column->group;
	return false;
}

bool view_has_selection(const struct view *view)
{
	for (enum selector each = 0; each < SELECTOR_COUNT; each++)
		if (query_selection(view->query, each))
			return true;
	return false;
}

static void note_event(void *seen, const struct event *event)
{
	(void)event;
	*(bool *)seen = true;
}

static bool selects_nothing(const struct view *view)
{
	if (!view->profile || !view_has_selection(view))
		return false;
	bool seen = false;
	query_each_event(view->query, note_event, &seen);
	return !seen;
}

static void remark_on_rebuilds(const struct profile *profile)
{
	if (!profile || profile->inputs.count < 2)
		return;
	struct object_set *objects = profile->objects;
	for (size_t i = 1; i < object_set_count(objects); i++) {
		const char *path = object_path(object_set_at(objects, i));
		for (size_t j = 0; j < i && *path == '/'; j++) {
			if (strcmp(object_path(object_set_at(objects, j)),
				   path) != 0)
				continue;
			view_remark("there are several builds of %s, each with "
				    "rows of its own; -compare on matches them",
				    path);
			return;
		}
	}
}

// In a file, the start of an interrupted report would pass for all of it.
static bool print_whole_or_nothing(const struct printer *printer,
				   const struct report *report)
{
	FILE *out = printer->out;
	struct stat before;
	bool is_file = fflush(out) == 0 && fstat(fileno(out), &before) == 0 &&
		       S_ISREG(before.st_mode);
	print_report(printer, report);
	if (!activity_was_cut())
		return true;
	fflush(out);
	if (is_file && ftruncate(fileno(out), before.st_size) == 0)
		fseeko(out, before.st_size, SEEK_SET);
	return false;
}

struct error *view_print(struct view *view, const struct report *report)
{
	if (activity_must_stop())
		return error_new("interrupted");
	if (report->needs_samples && view_has_only_counts(view))
		return error_new("%s holds counts, not samples; try -counts or "
				 "-study, or collect without --count",
				 view->profile->runs.items[0].experiment->path);
	struct printer printer = view->printer;
	printer.width = terminal_width(printer.out);
	if (!printer.width && report->always_fits)
		printer.width = USUAL_WIDTH;
	if (view->has_chosen_names)
		printer.width = 0;
	if (view->profile) {
		printer.notes = view->profile->notes.items;
		printer.note_count = view->profile->notes.count;
	}
	progress_line_make_way(printer.out);
	view_flush_echoes(view);
	if (!print_whole_or_nothing(&printer, report))
		return error_new("interrupted");
	if (view->compare && adds_inputs_up(report))
		view_remark("%s does not compare: it shows all inputs added up",
			    report->name);
	if (!view->compare && adds_inputs_up(report))
		remark_on_rebuilds(view->profile);
	if (selects_nothing(view))
		view_remark("no sample passes the selection; 'all' undoes each "
			    "part of it, as in -focus all");

	if (report->has_notes_in_lines && printer.mode != PRINT_CSV)
		return flush_output(view);
	// Whoever reads the file later has not seen standard error.
	if (view->out_path && printer.mode == PRINT_TEXT)
		print_notes(view, printer.out, "Note: ");
	return view_finish_output(view);
}
