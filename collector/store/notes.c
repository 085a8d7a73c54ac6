#include "collector/store/notes.h"

#include <stdarg.h>
#include <stdio.h>

#include "collector/store/mpi_rank.h"
#include "common/base/progress_line.h"
#include "common/base/text.h"
#include "common/base/vector.h"
#include "common/safe/recording/manifest.h"

// Notes made before the experiment exists wait here until it does.
static VECTOR(char *) waiting_notes;
static char *experiment_directory;

void inform(const char *format, ...)
{
	struct mpi_rank rank;
	if (mpi_rank_read(&rank) && rank.rank)
		return;
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	AUTO_FREE char *printable = text_printable(text);
	progress_line_hide();
	fprintf(stderr, "collect: %s\n", printable);
}

static void store_waiting_notes(void)
{
	if (!experiment_directory)
		return;
	vector_for_each(text, &waiting_notes) {
		manifest_append(experiment_directory, MANIFEST_NOTE, *text);
		free(*text);
	}
	vector_deinit(&waiting_notes);
}

void note(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = xvasprintf(format, arguments);
	va_end(arguments);
	inform("%s", text);
	vector_push(&waiting_notes, text);
	store_waiting_notes();
}

void note_error(struct error *err, const char *context)
{
	if (err)
		note("%s: %s", context, error_message(err));
	error_destroy(err);
}

void notes_keep_in(const char *directory)
{
	free(experiment_directory);
	experiment_directory = xstrdup(directory);
	store_waiting_notes();
}
