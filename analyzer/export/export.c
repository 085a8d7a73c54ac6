#include "analyzer/export/export.h"

#include <errno.h>
#include <signal.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/views/commands.h"
#include "analyzer/views/metric_list.h"
#include "common/base/activity.h"
#include "common/base/file.h"
#include "common/base/progress_line.h"

static const struct export_format {
	const char *name;
	struct error *(*write)(struct view *view, FILE *out);
} formats[] = {
	{ "folded", export_folded },   { "svg", export_svg },
	{ "html", export_html },       { "pprof", export_pprof },
	{ "firefox", export_firefox }, { "callgrind", export_callgrind },
};

struct error *view_export_metric(const struct view *view,
				 const struct metric **ret)
{
	const struct metric *metric = view_weight_metric(view);
	if (!metric)
		return error_new("this input has no samples to export");
	if (metric != view_sort(view).metric)
		view_remark("the sort key does not add up, "
			    "so the stacks are weighted by %s",
			    metric->name);
	*ret = metric;
	return NULL;
}

static bool is_input(const struct view *view, const char *path)
{
	struct stat output, input;
	if (stat(path, &output) < 0 || !S_ISREG(output.st_mode))
		return false;
	vector_for_each(run, &view->profile->runs)
		if (stat(run->experiment->path, &input) == 0 &&
		    input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return true;
	return false;
}

static const char *volatile unfinished_path;

static void remove_and_die(int number)
{
	if (unfinished_path)
		unlink(unfinished_path);
	raise(number);
}

// With no unfinished file, the handler does what the default does.
static void catch_fatal_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM, SIGXFSZ };
	const struct sigaction action = { .sa_handler = remove_and_die,
					  .sa_flags = SA_RESETHAND };
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction old;
		if (sigaction(numbers[i], NULL, &old) == 0 &&
		    old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
	}
}

// An exporter thinks and writes by turns, so the stream itself says when the
// first bytes go out, and refuses those that follow an interruption.
static ssize_t pass_on(void *out, const char *data, size_t size)
{
	if (activity_must_stop())
		return 0;
	progress_line_make_way(out);
	return (ssize_t)fwrite(data, 1, size, out);
}

static struct error *write_stream(struct view *view,
				  const struct export_format *format, FILE *out)
{
	FILE *watched = fopencookie(
		out, "w", (cookie_io_functions_t){ .write = pass_on });
	if (!watched)
		xmalloc_failed(BUFSIZ);
	struct error *err = format->write(view, watched);
	fclose(watched); // A failed write shows in `out`.
	return !err && activity_was_cut() ? error_new("interrupted") : err;
}

static struct error *write_file(struct view *view,
				const struct export_format *format,
				const char *path)
{
	if (strcmp(path, "-") == 0) {
		view_drop_echoes(view);
		struct error *err = write_stream(view, format, stdout);
		if (!err && (fflush(stdout) != 0 || ferror(stdout)))
			return error_from_errno(errno,
						"cannot write standard output");
		return err;
	}
	if (is_input(view, path))
		return error_new("%s is an input; choose another name", path);
	AUTO(output_file_discard) struct output_file file = { 0 };
	struct error *err = output_file_open(path, &file);
	if (err)
		return err;
	AUTO_FREE char *temporary =
		file.temporary_path ? xstrdup(file.temporary_path) : NULL;
	unfinished_path = temporary;
	catch_fatal_signals();
	err = write_stream(view, format, file.stream)
		      ?: output_file_commit(&file);
	output_file_discard(&file);
	unfinished_path = NULL;
	return err;
}

struct error *command_export(struct view *view, char **args)
{
	AUTO_FREE char *known = xstrdup("");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcasecmp(formats[i].name, args[0]) == 0) {
			struct error *err =
				write_file(view, &formats[i], args[1]);
			return err ? err : view_finish_output(view);
		}
		known = reconcat(known, known, i ? ", " : "", formats[i].name,
				 NULL);
	}
	return error_usage("unknown format '%s'; the formats are: %s", args[0],
			   known);
}
