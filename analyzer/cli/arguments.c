#include "analyzer/cli/arguments.h"

#include <unistd.h>

#include "analyzer/cli/files.h"
#include "analyzer/cli/prompt.h"
#include "analyzer/cli/script.h"
#include "common/base/progress_line.h"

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
	run_prompt(session);
	return NULL;
}

static bool is_help(const struct invocation *call)
{
	return call->command && (call->command->control == control_help ||
				 call->command->control == control_version);
}

static struct error *run(struct session *session, char **words)
{
	AUTO(invocations_deinit) struct invocations calls = { 0 };
	struct error *err = parse_arguments(session, words, &calls);
	if (err)
		return err;
	read_defaults(session);
	bool was_helped = false;
	vector_for_each(call, &calls) {
		was_helped |= is_help(call);
		err = call->command
			      ? session_run(session, call->command, call->args)
			      : run_standard_input(session);
		if (err || session->has_quit)
			return err;
	}
	output_flush_echoes(&session->analysis.output);
	// Load the inputs even if no command needed them, so that a misspelled
	// one is still reported.
	if (was_helped || session->status)
		return NULL;
	return session_load(session) ?: open_pending_report_file(session);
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
