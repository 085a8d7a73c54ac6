#include "analyzer/cli/files.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "analyzer/cli/input_guard.h"
#include "analyzer/export/export.h"
#include "common/base/activity.h"
#include "common/base/progress_line.h"

static struct error *open_file(const struct session *session, const char *path,
			       enum output_mode mode, struct output_file *ret)
{
	// The path may be /dev/stdout, where earlier text must come first.
	fflush(stdout);
	return refuse_input_as_output(session, path)
		       ?: output_file_open_as(path, mode, ret);
}

struct error *close_report_file(struct session *session)
{
	struct report_output *output = &session->analysis.output;
	output->printer.out = stdout;
	output->file_name = NULL;
	return session->report_file.stream
		       ? output_file_commit(&session->report_file)
		       : NULL;
}

// If the file cannot be opened, reports keep going where they went.
static struct error *open_report_file(struct session *session, const char *path,
				      enum output_mode mode)
{
	struct output_file file;
	struct error *err = open_file(session, path, mode, &file);
	if (err)
		return err;
	err = close_report_file(session);
	session->report_file = file;
	session->analysis.output.printer.out = file.stream;
	session->analysis.output.file_name = file.name;
	return err;
}

// "-" is standard output, and "--" is standard error.
static bool names_a_stream(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "--") == 0;
}

static struct error *redirect(struct session *session,
			      const struct command *command, const char *path)
{
	if (!names_a_stream(path))
		return open_report_file(session, path, command->variant);
	struct error *err = close_report_file(session);
	if (path[1])
		session->analysis.output.printer.out = stderr;
	return err;
}

struct error *run_pending_redirects(struct session *session)
{
	AUTO(invocations_deinit)
	struct invocations calls = session->pending_redirects;
	session->pending_redirects = (struct invocations){ 0 };
	struct error *first = NULL;
	vector_for_each(call, &calls) {
		struct error *err =
			redirect(session, call->command, call->args[0]);
		if (err && !first)
			first = error_wrap(err, "%s", call->command->name);
		else
			error_destroy(err);
	}
	return first;
}

struct error *control_redirect(struct session *session,
			       const struct command *command, char **args)
{
	const char *path = args[0];
	if (session->analysis.profile ||
	    (names_a_stream(path) && !session->pending_redirects.count))
		return run_pending_redirects(session)
			       ?: redirect(session, command, path);
	// If an input fails to load, the file must stay as it is, so opening it
	// waits. It is checked now, so that an error is this command's.
	struct error *err = NULL;
	if (!names_a_stream(path))
		err = refuse_input_as_output(session, path)
			      ?: output_file_check(path);
	if (!err)
		vector_push(
			&session->pending_redirects,
			(struct invocation){ command, dupargv(args), false });
	return err;
}

// The temporary file of the export that is being written, or NULL.
static const char *volatile unfinished_path;

// Removes the unfinished export, and then lets the signal end the process.
// SA_RESETHAND has already restored the default action.
static void remove_and_die(int number)
{
	if (unfinished_path)
		unlink(unfinished_path);
	raise(number);
}

// Installs remove_and_die() for the signals that commonly end an export, but
// not for one that is ignored or that the prompt handles. It is never
// uninstalled, because with no unfinished file it acts just as the default
// does.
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

// What is behind the stream that an exporter is given.
struct export_sink {
	FILE *out;
	int failure; // The errno of the first write that failed, or 0.
};

// An exporter computes and writes by turns, so only its stream knows when the
// progress line has to make way for output, and why a write failed. The stream
// also drops whatever is written after the user has interrupted.
static ssize_t write_to_sink(void *cookie, const char *data, size_t size)
{
	struct export_sink *sink = cookie;
	if (activity_must_stop() || sink->failure)
		return 0;
	progress_line_make_way(sink->out);
	if (fwrite(data, 1, size, sink->out) == size && fflush(sink->out) == 0)
		return (ssize_t)size;
	sink->failure = errno;
	clearerr(sink->out);
	return 0;
}

static struct error *export_to_stream(struct analysis *analysis,
				      export_fn *export, FILE *out,
				      const char *name)
{
	struct export_sink sink = { .out = out };
	FILE *stream = fopencookie(
		&sink, "w", (cookie_io_functions_t){ .write = write_to_sink });
	if (!stream)
		xmalloc_failed(BUFSIZ);
	struct error *err = export(analysis, stream);
	fclose(stream);
	if (!err && activity_was_cut())
		return error_new("interrupted");
	if (!err && sink.failure)
		return error_from_errno(sink.failure, "cannot write %s", name);
	return err;
}

static struct error *export_to_file(struct session *session, export_fn *export,
				    const char *path)
{
	struct output_file file;
	struct error *err = open_file(session, path, OUTPUT_REPLACE, &file);
	if (err)
		return err;
	// The signal handler needs a copy, because committing frees the path.
	AUTO_FREE char *temporary =
		file.temporary_path ? xstrdup(file.temporary_path) : NULL;
	unfinished_path = temporary;
	catch_fatal_signals();
	err = export_to_stream(&session->analysis, export, file.stream, path)
		      ?: output_file_commit(&file);
	output_file_discard(&file);
	unfinished_path = NULL;
	return err;
}

struct error *control_export(struct session *session,
			     UNUSED const struct command *command, char **args)
{
	struct analysis *analysis = &session->analysis;
	export_fn *export;
	struct error *err = export_find_format(args[0], &export);
	if (err)
		return err;
	bool is_dash = strcmp(args[1], "-") == 0;
	// An echo that was printed later would be added to the export's end.
	if (is_dash || file_is_at(STDOUT_FILENO, args[1]))
		output_drop_echoes(&analysis->output);
	err = is_dash ? export_to_stream(analysis, export, stdout,
					 "standard output")
		      : export_to_file(session, export, args[1]);
	return err ?: analysis_finish_output(analysis);
}
