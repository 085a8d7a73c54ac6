#include "analyzer/views/analysis.h"

#include "analyzer/query/events.h"
#include "analyzer/query/selection.h"
#include "common/base/activity.h"
#include "common/base/progress_line.h"
#include "common/base/terminal.h"

static void print_notes(const struct analysis *analysis, FILE *out,
			const char *prefix)
{
	if (analysis->profile)
		vector_for_each(note, &analysis->profile->notes)
			print_paragraph(out, prefix, *note,
					terminal_width(out));
}

void analysis_repeat_notes(const struct analysis *analysis)
{
	if (analysis->profile && analysis->profile->notes.count)
		progress_line_hide();
	print_notes(analysis, stderr, "analyze: note: ");
}

struct error *analysis_finish_output(struct analysis *analysis)
{
	struct error *err = output_flush(&analysis->output);
	if (!activity_was_cut())
		analysis_repeat_notes(analysis);
	analysis->has_printed_notes = true;
	return err;
}

bool analysis_has_only_counts(const struct analysis *analysis)
{
	struct run_range runs = query_runs(analysis->query);
	for (size_t index = runs.first; index < runs.end; index++) {
		const struct run *run = &analysis->profile->runs.items[index];
		if (run->experiment->channels.count ||
		    !run->experiment->counts.counters.count)
			return false;
	}
	return true;
}

bool analysis_has_measured(const struct analysis *analysis,
			   const struct metric *metric)
{
	if (!query_is_narrowed(analysis->query))
		return true;
	// The ranks of a job are recorded alike, so it is enough to ask about
	// the first.
	return profile_run_measured(analysis->profile,
				    query_runs(analysis->query).first, metric);
}

static const struct run *first_run(const struct analysis *analysis)
{
	return &analysis->profile->runs
			.items[query_runs(analysis->query).first];
}

bool analysis_has_selection(const struct analysis *analysis)
{
	for (enum selector each = 0; each < SELECTOR_COUNT; each++)
		if (query_selection(analysis->query, each))
			return true;
	return false;
}

static void note_event(void *seen, UNUSED const struct event *event)
{
	*(bool *)seen = true;
}

static bool selects_nothing(const struct analysis *analysis)
{
	if (!analysis->profile || !analysis_has_selection(analysis))
		return false;
	bool seen = false;
	query_each_event(analysis->query, note_event, &seen);
	return !seen;
}

struct error *analysis_print(struct analysis *analysis,
			     const struct report *report)
{
	if (activity_must_stop())
		return error_new("interrupted");
	if (report->needs_samples && analysis_has_only_counts(analysis))
		return error_new("%s holds counts, not samples; try -counts or "
				 "-study, or collect without --count",
				 first_run(analysis)->experiment->path);
	if (analysis->merge) {
		side_by_side_add(analysis->merge, first_run(analysis)->input,
				 report);
		return NULL;
	}
	struct printer printer = analysis->output.printer;
	printer.width = terminal_width(printer.out);
	if (!printer.width && report->always_fits)
		printer.width = USUAL_WIDTH;
	if (analysis->settings.has_chosen_names)
		printer.width = 0;
	if (analysis->profile) {
		printer.notes = analysis->profile->notes.items;
		printer.note_count = analysis->profile->notes.count;
	}
	struct error *err = output_print(&analysis->output, &printer, report);
	if (err)
		return err;
	if (selects_nothing(analysis))
		print_remark(
			"no sample passes the selection; 'all' undoes each "
			"part of it, as in -focus all");

	if (report->has_notes_in_lines && printer.mode != PRINT_CSV)
		return NULL;
	if (printer.label && !printer.label->is_last)
		return NULL;
	// The notes also go into the file, because whoever reads it later has
	// not seen standard error.
	if (analysis->output.file_name && printer.mode == PRINT_TEXT)
		print_notes(analysis, printer.out, "Note: ");
	return analysis_finish_output(analysis);
}
