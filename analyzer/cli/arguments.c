#include "analyzer/cli/arguments.h"

#include <unistd.h>

#include "analyzer/cli/files.h"
#include "analyzer/cli/input_guard.h"
#include "analyzer/cli/prompt.h"
#include "analyzer/cli/script.h"
#include "common/base/progress_line.h"
#include "config.h"

// Parses the command that `*words` points to, and leaves `*words` at its last
// argument.
static struct error *parse_call(char ***words, struct invocation *ret)
{
	const char *word = **words;
	const char *name = !strcmp(word, "-h")	 ? "help"
			   : !strcmp(word, "-V") ? "version"
						 : word + strspn(word, "-");
	const struct command *command;
	struct error *err = command_find(name, &command);
	if (err)
		return err;
	char **args = *words + 1;
	size_t count = command_required_count(command);
	if ((size_t)countargv(args) < count)
		return error_usage("-%s needs %s", command->name,
				   command->arguments);
	if (args[count] && command_takes_optional(command, args[count]))
		count++;
	*ret = (struct invocation){ command, XCNEWVEC(char *, count + 1),
				    false };
	for (size_t i = 0; i < count; i++)
		ret->args[i] = xstrdup(args[i]);
	*words += count;
	return NULL;
}

// Sorts the command line into inputs and commands. A lone "-", or a command
// line with no command at all, becomes a call whose `command` is NULL, which
// means "read commands from standard input".
static struct error *parse_arguments(struct session *session, char **words,
				     struct invocations *calls)
{
	for (bool only_inputs = false; *words; words++) {
		struct invocation call = { 0 };
		if (only_inputs || **words != '-') {
			vector_push(&session->inputs, xstrdup(*words));
		} else if (strcmp(*words, "--") == 0) {
			only_inputs = true;
		} else {
			struct error *err =
				(*words)[1] ? parse_call(&words, &call) : NULL;
			if (err)
				return err;
			vector_push(calls, call);
		}
	}
	if (!calls->count && !session->inputs.count && isatty(STDIN_FILENO))
		return error_usage("no experiment is named; try "
				   "'analyze test.1.er -summary' or --help");
	if (!calls->count)
		vector_push(calls, (struct invocation){ 0 });
	return NULL;
}

static struct error *run_standard_input(struct session *session)
{
	struct error *err =
		session->inputs.count ? session_load(session) : NULL;
	if (err)
		return err;
	if (!isatty(STDIN_FILENO))
		return run_script(session, stdin, "standard input");
#ifdef HAVE_LIBEDIT
	run_prompt(session);
	return NULL;
#else
	return error_new("there is no prompt, since erprof was built without "
			 "libedit; give commands as arguments, such as "
			 "-functions, or in a file with -script");
#endif
}

static bool is_help(const struct invocation *call)
{
	return call->command && (call->command->control == control_help ||
				 call->command->control == control_version);
}

// A script counts as a report, since it may hold some.
static bool is_report(const struct invocation *call)
{
	const unsigned others =
		COMMAND_NO_PROFILE | COMMAND_REPLAYED | COMMAND_OBSOLETE;
	return !call->command || call->command->control == control_script ||
	       !(call->command->flags & others);
}

// Of the commands that are not reports, whether this one is pointless unless a
// report follows. "-outfile -" is not, since it closes a file.
static bool needs_a_report(const struct invocation *call)
{
	const struct command *command = call->command;
	if (command->control == control_redirect)
		return strcmp(call->args[0], "-") != 0;
	return !is_help(call) && command->control != control_quit &&
	       !(command->flags & COMMAND_OBSOLETE);
}

// "-functions -thread_select 2" prints the whole process, which the user would
// take for thread 2. `end` is just past the last command that was run.
static void warn_of_late_settings(const struct invocation *first,
				  const struct invocation *end)
{
	const struct invocation *call = end;
	while (call > first && !is_report(call - 1))
		call--;
	// With no report at all, there is no output to misread.
	if (call == first)
		return;
	for (; call < end; call++) {
		if (needs_a_report(call))
			print_remark("-%s comes after the last report, so it "
				     "changed none; put it before the report",
				     call->command->name);
	}
}

// Opens the file of each -outfile that no report followed. With `checks_inputs`
// the inputs are loaded even if no command needed them, so that a misspelled
// one is still reported.
static struct error *finish(struct session *session, bool checks_inputs)
{
	bool is_waiting =
		session->pending_redirects.count && session->inputs.count;
	struct error *err =
		checks_inputs || is_waiting ? session_load(session) : NULL;
	// If a script has failed, it has already reported that the inputs do
	// not load.
	if (err && session->status) {
		error_destroy(err);
		return NULL;
	}
	return err ?: run_pending_redirects(session);
}

static struct error *run(struct session *session, char **words)
{
	AUTO(invocations_deinit) struct invocations calls = { 0 };
	struct error *err = parse_arguments(session, words, &calls);
	if (err)
		return err;
	// An -outfile may come before the script that it would overwrite.
	vector_for_each(call, &calls)
		if (!call->command || call->command->control == control_script)
			guard_script(session,
				     call->command ? call->args[0] : "-");
	read_defaults(session);
	bool was_helped = false;
	size_t done = 0;
	while (done < calls.count && !session->has_quit) {
		const struct invocation *call = &calls.items[done++];
		was_helped |= is_help(call);
		err = call->command
			      ? session_run(session, call->command, call->args)
			      : run_standard_input(session);
		if (err)
			return err;
	}
	err = finish(session,
		     !was_helped && !session->status && !session->has_quit);
	if (err)
		return err;
	if (!session->has_quit)
		output_flush_echoes(&session->analysis.output);
	warn_of_late_settings(calls.items, calls.items + done);
	return NULL;
}

int run_arguments(struct session *session, char **words)
{
	struct error *err = run(session, words);
	progress_line_hide();
	if (!err)
		err = close_report_file(session)
			      ?: stream_flush(stdout, "standard output");
	return err ? error_report("analyze", err) : session->status;
}

struct error *load_arguments(struct session *session, char **words)
{
	AUTO(invocations_deinit) struct invocations calls = { 0 };
	struct error *err = parse_arguments(session, words, &calls);
	vector_for_each(call, &calls)
		if (!err && call->command)
			err = session_run(session, call->command, call->args);
	return err ?: session_load(session);
}
