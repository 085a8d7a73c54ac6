#include "analyzer/cli/script.h"

#include <errno.h>

#include "analyzer/cli/input_guard.h"
#include "analyzer/input/perf/perf_data.h"
#include "common/base/activity.h"
#include "common/base/line_reader.h"
#include "common/base/progress_line.h"
#include "common/safe/affix.h"

enum {
	MAX_SCRIPT_DEPTH = 32
};

// Returns the next word, or the text between a pair of quotes, as a new string,
// and moves `*rest` past it. Returns NULL at the end of the line.
static char *take_word(const char **rest)
{
	const char *start = *rest + strspn(*rest, BLANKS);
	if (!*start)
		return NULL;
	const char *end =
		strchr("\"'", *start) ? strchr(start + 1, *start) : NULL;
	if (end) {
		*rest = end + 1;
		return xstrndup(start + 1, end - start - 1);
	}
	*rest = start + strcspn(start, BLANKS);
	return xstrndup(start, *rest - start);
}

static const char *trim_end(const char *start, const char *end)
{
	while (end > start && strchr(BLANKS, end[-1]))
		end--;
	return end;
}

// Returns where the comment starts, which is at a '#' after a blank, or else
// the end of the line.
static const char *find_comment(const char *at)
{
	while (*at && !(strchr(BLANKS, *at) && at[1] == '#'))
		at++;
	return at;
}

// Takes an argument that may hold blanks, such as a C++ function's name. It is
// the rest of the line, without any comment and without a last word that can be
// the command's optional argument.
static char *take_long_argument(const struct command *command,
				const char **rest)
{
	const char *start = *rest + strspn(*rest, BLANKS);
	if (!*start || strchr("\"'", *start))
		return take_word(rest);
	const char *end = trim_end(start, find_comment(start));
	const char *last = end;
	while (last > start && !strchr(BLANKS, last[-1]))
		last--;
	AUTO_FREE char *last_word = xstrndup(last, end - last);
	if (last > start && command_takes_optional(command, last_word))
		end = trim_end(start, last);
	*rest = end;
	return xstrndup(start, end - start);
}

// Fails unless `rest` is empty or a comment. If the words were dropped, then
// "thread_select 2 3" would select one thread, and "outfile notes 2.txt" would
// overwrite the wrong file.
static struct error *refuse_extra_words(const struct command *command,
					const char *rest)
{
	const char *start = rest + strspn(rest, BLANKS);
	if (!*start || *start == '#' || command->flags & COMMAND_OBSOLETE)
		return NULL;
	int length = (int)(trim_end(start, find_comment(start)) - start);
	if (!*command->arguments)
		return error_usage("unexpected '%.*s': %s takes no argument; "
				   "put each command on a line of its own",
				   length, start, command->name);
	return error_usage("unexpected '%.*s': %s takes only %s; %s", length,
			   start, command->name, command->arguments,
			   strstr(command->arguments, "LIST")
				   ? "join a list with commas"
				   : "quote an argument that has blanks");
}

struct error *parse_line(const char *line, struct invocation *ret)
{
	*ret = (struct invocation){ 0 };
	AUTO_FREE char *word = take_word(&line);
	if (!word || *word == '#')
		return NULL;
	const struct command *command;
	struct error *err = command_find(word + strspn(word, "-"), &command);
	if (err)
		return err;
	size_t count = command_required_count(command);
	*ret = (struct invocation){ command, XCNEWVEC(char *, count + 2),
				    false };
	for (size_t i = 0; i < count; i++) {
		bool is_long = command->flags & COMMAND_LONG_ARGUMENT &&
			       i + 1 == count;
		ret->args[i] = is_long ? take_long_argument(command, &line)
				       : take_word(&line);
		if (!ret->args[i])
			return error_usage("%s needs %s", command->name,
					   command->arguments);
	}
	const char *after = line;
	AUTO_FREE char *optional = take_word(&after);
	if (optional && command_takes_optional(command, optional)) {
		ret->args[count] = TAKE(optional);
		line = after;
	}
	return refuse_extra_words(command, line);
}

bool run_line(struct session *session, const char *line, const char *name,
	      size_t number)
{
	struct invocation call;
	struct error *err = parse_line(line, &call);
	if (!err && call.command)
		err = session_run(session, call.command, call.args);
	freeargv(call.args);
	if (!err)
		return true;
	// The `script` command that is running this line reports the
	// interruption, so do not report it twice.
	if (name && activity_was_cut()) {
		error_destroy(err);
		return true;
	}
	progress_line_hide();
	// The terminal has echoed "^C", so start a new line for the message.
	if (activity_was_cut())
		putc('\n', stderr);
	if (name)
		err = error_wrap(err, "%s:%zu", name, number);
	session->status = error_report("analyze", err);
	return !call.command || !(call.command->flags & COMMAND_SELECTS);
}

// Reads a line, joined with the next for as long as it ends in a backslash.
// Returns a new string, or NULL at the end of the file.
static char *read_line(struct line_reader *lines)
{
	char *line = NULL;
	for (char *part; (part = line_reader_next(lines));) {
		bool continues = ends_with(part, "\\");
		part[strlen(part) - continues] = '\0';
		line = reconcat(line, line ? line : "", part, NULL);
		if (!continues)
			break;
	}
	return line;
}

// "perf record -o - | analyze -" is an easy mistake to make.
static struct error *refuse_perf_data(const char *text, const char *name)
{
	struct bytes head = { (const uint8_t *)text, strlen(text) };
	return perf_data_format.recognizes(name, head)
		       ? error_new(
				 "%s holds perf's data, not commands; save it "
				 "to a file, and give that as an input",
				 name)
		       : NULL;
}

struct error *run_script(struct session *session, FILE *in, const char *name)
{
	AUTO(line_reader_deinit)
	struct line_reader lines = line_reader_of_stream(in);
	while (!session->has_quit && !activity_must_stop()) {
		// If the script is being typed at a terminal, the progress line
		// must not be drawn over it.
		progress_line_make_way(in);
		AUTO_FREE char *line = read_line(&lines);
		if (!line && !lines.failure)
			break;
		struct error *err =
			ferror(in) ? NULL
				   : refuse_perf_data(lines.buffer, name);
		if (err || lines.failure)
			return err ?: line_reader_failure(&lines, name);
		if (line[strspn(line, BLANKS)] == '#') {
			progress_line_hide();
			print_paragraph(stderr, "", line, 0);
		}
		if (!run_line(session, line, name, lines.number))
			return error_new("%s stops at line %zu, since later "
					 "reports would not be those asked for",
					 name, lines.number);
	}
	return NULL;
}

struct error *control_script(struct session *session,
			     UNUSED const struct command *command, char **args)
{
	if (session->script_depth == MAX_SCRIPT_DEPTH)
		return error_new("%s: scripts run each other without end, or "
				 "over %d deep",
				 args[0], MAX_SCRIPT_DEPTH);
	guard_script(session, args[0]);
	if (strcmp(args[0], "-") == 0)
		return run_script(session, stdin, "standard input");
	FILE *in = fopen(args[0], "re");
	if (!in)
		return error_from_errno(errno, "cannot read %s", args[0]);
	session->script_depth++;
	struct error *err = run_script(session, in, args[0]);
	session->script_depth--;
	fclose(in);
	return err;
}

// Runs a line of ~/.er.rc. A setting that needs a profile is kept for later, so
// that reading the file does not load the inputs.
static struct error *run_default(struct session *session,
				 const struct invocation *call)
{
	const struct command *command = call->command;
	if (!command || command->flags & COMMAND_OBSOLETE)
		return NULL;
	if (!(command->flags & COMMAND_IN_RC))
		return error_new("%s is not a default setting", command->name);
	if (command->flags & COMMAND_NO_PROFILE)
		return session_run(session, command, call->args);
	session_add_default(session, command, call->args);
	return NULL;
}

void read_defaults(struct session *session)
{
	const char *home = getenv("HOME");
	if (!home || *home != '/')
		return;
	AUTO_FREE char *path = concat(home, "/.er.rc", NULL);
	FILE *in = fopen(path, "re");
	if (!in)
		return;
	AUTO(line_reader_deinit)
	struct line_reader lines = line_reader_of_stream(in);
	for (char *line; (line = read_line(&lines)); free(line)) {
		struct invocation call;
		struct error *err = parse_line(line, &call);
		if (!err)
			err = run_default(session, &call);
		if (err)
			print_remark("%s:%zu is ignored: %s", path,
				     lines.number, error_message(err));
		error_destroy(err);
		freeargv(call.args);
	}
	struct error *failure = line_reader_failure(&lines, path);
	if (failure)
		print_remark("%s", error_message(failure));
	error_destroy(failure);
	fclose(in);
}
