#include "analyzer/cli/script.h"

#include <errno.h>

#include "analyzer/input/perf/perf_data.h"
#include "common/base/activity.h"
#include "common/base/progress_line.h"

enum {
	MAX_SCRIPT_DEPTH = 32
};

static const char blanks[] = " \t\r\n";

// Returns the next word, or the text between a pair of quotes, as a new string,
// and moves `*rest` past it. Returns NULL at the end of the line.
static char *take_word(const char **rest)
{
	const char *start = *rest + strspn(*rest, blanks);
	if (!*start)
		return NULL;
	const char *end =
		strchr("\"'", *start) ? strchr(start + 1, *start) : NULL;
	if (end) {
		*rest = end + 1;
		return xstrndup(start + 1, end - start - 1);
	}
	*rest = start + strcspn(start, blanks);
	return xstrndup(start, *rest - start);
}

static const char *trim_end(const char *start, const char *end)
{
	while (end > start && strchr(blanks, end[-1]))
		end--;
	return end;
}

// Takes an argument that may hold blanks, such as a C++ function's name. It is
// the rest of the line, without any comment and without a last word that can be
// the command's optional argument.
static char *take_long_argument(const struct command *command,
				const char **rest)
{
	const char *start = *rest + strspn(*rest, blanks);
	if (!*start || strchr("\"'", *start))
		return take_word(rest);
	const char *comment = strstr(start, " #");
	const char *end =
		trim_end(start, comment ? comment : start + strlen(start));
	const char *last = end;
	while (last > start && !strchr(blanks, last[-1]))
		last--;
	AUTO_FREE char *last_word = xstrndup(last, end - last);
	if (last > start && command_takes_optional(command, last_word))
		end = trim_end(start, last);
	*rest = end;
	return xstrndup(start, end - start);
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
	AUTO_FREE char *optional = take_word(&line);
	if (optional && command_takes_optional(command, optional))
		ret->args[count] = TAKE(optional);
	return NULL;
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
// `*number` counts the lines read. Returns NULL at the end of the file.
static char *read_line(FILE *in, size_t *number)
{
	char *line = NULL;
	AUTO_FREE char *part = NULL;
	size_t capacity = 0;
	while (getline(&part, &capacity, in) >= 0) {
		++*number;
		size_t length = trim_end(part, part + strlen(part)) - part;
		bool continues = length && part[length - 1] == '\\';
		part[length - continues] = '\0';
		line = reconcat(line, line ? line : "", part, NULL);
		if (!continues)
			break;
	}
	return line;
}

struct error *run_script(struct session *session, FILE *in, const char *name)
{
	size_t number = 0;
	while (!session->has_quit && !activity_must_stop()) {
		// If the script is being typed at a terminal, the progress line
		// must not be drawn over it.
		progress_line_make_way(in);
		AUTO_FREE char *line = read_line(in, &number);
		if (!line)
			break;
		if (perf_data_format.recognizes(
			    name, (struct bytes){ (const uint8_t *)line,
						  strlen(line) }))
			return error_new(
				"%s holds perf's data, not commands; "
				"save it to a file, and give that as an input",
				name);
		if (line[strspn(line, blanks)] == '#') {
			progress_line_hide();
			print_paragraph(stderr, "", line, 0);
		}
		if (!run_line(session, line, name, number))
			return error_new("%s stops at line %zu, since later "
					 "reports would not be those asked for",
					 name, number);
	}
	return ferror(in) ? error_from_errno(errno, "cannot read %s", name)
			  : NULL;
}

struct error *control_script(struct session *session,
			     UNUSED const struct command *command, char **args)
{
	if (session->script_depth == MAX_SCRIPT_DEPTH)
		return error_new("%s: scripts run each other without end, or "
				 "over %d deep",
				 args[0], MAX_SCRIPT_DEPTH);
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
	size_t number = 0;
	for (char *line; (line = read_line(in, &number)); free(line)) {
		struct invocation call;
		struct error *err = parse_line(line, &call);
		if (!err)
			err = run_default(session, &call);
		if (err)
			print_remark("%s:%zu is ignored: %s", path, number,
				     error_message(err));
		error_destroy(err);
		freeargv(call.args);
	}
	fclose(in);
}
