#include "analyzer/cli/prompt.h"

#include <editline/readline.h>
#include <locale.h>
#include <signal.h>

#include "analyzer/cli/script.h"
#include "analyzer/query/call_tree.h"
#include "common/base/activity.h"
#include "common/base/file.h"
#include "common/base/progress_line.h"
#include "common/base/text.h"

enum {
	HISTORY_LINES = 1000
};

// The state of the completion in progress. It is a global because libedit
// passes no context pointer to its callbacks.
static struct completion {
	struct session *session;
	const char *typed;
	VECTOR(char *) matches;
} completion;

static void offer(const char *word)
{
	if (starts_with(word, completion.typed))
		vector_push(&completion.matches, text_printable(word));
}

static void offer_commands(void)
{
	for (const struct command *each = command_table; each->help; each++)
		if (each->name &&
		    !(each->flags & (COMMAND_OBSOLETE | COMMAND_UNLISTED)))
			offer(each->name);
}

static void offer_functions(struct query *query)
{
	vector_for_each(site, &query_sites(query, PER_FUNCTION)->sites)
		offer(site->function->names[NAME_SHORT]);
}

// Completes the last item of a list such as "e.user:i.%tot". What precedes the
// metric's name, here "e.user:i.%", is kept in each match.
static void offer_metrics(const struct profile *profile)
{
	const char *colon = strrchr(completion.typed, ':');
	const char *item = colon ? colon + 1 : completion.typed;
	size_t flavors = strspn(item, "eia");
	size_t signs = strspn(item + flavors, ".+%!");
	int kept =
		(int)(item - completion.typed + (signs ? flavors + signs : 0));
	vector_for_each(metric, &profile->metrics) {
		AUTO_FREE char *word = xasprintf(
			"%.*s%s", kept, completion.typed, (*metric)->name);
		offer(word);
	}
}

// Offers what can follow the command `word`. Returns false to leave it to
// libedit, which completes file names.
static bool offer_arguments(const char *word)
{
	const struct command *command;
	struct error *err = command_find(word + strspn(word, "-"), &command);
	error_destroy(err);
	struct profile *profile = completion.session->analysis.profile;
	if (err || !profile)
		return false;
	if (strstr(command->arguments, "FUNCTION") ||
	    strstr(command->arguments, "REGEX"))
		offer_functions(completion.session->analysis.query);
	else if (strstr(command->arguments, "METRIC"))
		offer_metrics(profile);
	else
		return false;
	return true;
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

// libedit calls this until it returns NULL. Each call gives one of the sorted
// matches, and skips its duplicates.
static char *next_match(UNUSED const char *typed, UNUSED int state)
{
	char **matches = completion.matches.items;
	size_t *count = &completion.matches.count;
	if (!*count)
		return NULL;
	char *match = matches[--*count];
	while (*count && strcmp(matches[*count - 1], match) == 0)
		free(matches[--*count]);
	return match;
}

static char **complete(const char *typed, int start, UNUSED int end)
{
	completion.typed = typed;
	size_t indent = strspn(rl_line_buffer, " ");
	AUTO_FREE char *word = xstrndup(rl_line_buffer + indent,
					strcspn(rl_line_buffer + indent, " "));
	if ((size_t)start <= indent)
		offer_commands();
	else if (!offer_arguments(word))
		return NULL;
	rl_attempted_completion_over = 1;
	vector_sort(&completion.matches, compare_words);
	char **matches = rl_completion_matches(typed, next_match);
	vector_deinit(&completion.matches);
	return matches;
}

static void note_interrupt(UNUSED int number)
{
	activity_interrupt();
}

// Reads a line, or returns NULL at the end of input. Ctrl-C discards the line
// and prompts again, so that the loaded profile is not lost.
static char *read_command(struct session *session)
{
	progress_line_hide();
	char *line;
	do {
		activity_reset();
		line = readline("(analyze) ");
		if (!line)
			putchar('\n');
		// Completing a function's name builds a tree, which is
		// incomplete if Ctrl-C cut that short.
		if (activity_was_cut() && session->analysis.profile)
			query_forget_trees(session->analysis.query);
	} while (!line && activity_is_interrupted);
	activity_reset();
	return line;
}

// libedit would empty the file before writing it, so a full disk would lose the
// history. It is given a temporary file instead. A failure is not worth a
// message at every prompt.
static void save_history(const char *path)
{
	AUTO(output_file_discard) struct output_file file = { 0 };
	struct error *err = output_file_open(path, &file);
	if (file.temporary_path && write_history(file.temporary_path) == 0)
		err = output_file_commit(&file);
	error_destroy(err);
}

// A terminfo library that came with erprof, or from conda, looks only in the
// folder in which it was built. The system's folders are added after the
// user's.
static void add_terminfo_folders(void)
{
	const char *chosen = getenv("TERMINFO_DIRS");
	AUTO_FREE char *folders =
		concat(chosen ?: "", chosen ? ":" : "",
		       "/etc/terminfo:/lib/terminfo:/usr/share/terminfo", NULL);
	setenv("TERMINFO_DIRS", folders, true);
}

void run_prompt(struct session *session)
{
	static char word_breaks[] = " \t";
	progress_line_hide();
	add_terminfo_folders();
	setlocale(LC_CTYPE, "");
	completion.session = session;
	rl_attempted_completion_function = complete;
	rl_basic_word_break_characters = word_breaks;
	rl_completer_word_break_characters = word_breaks;
	using_history();
	stifle_history(HISTORY_LINES);
	const char *home = getenv("HOME");
	AUTO_FREE char *history_path =
		home ? concat(home, "/.er_history", NULL) : NULL;
	if (history_path)
		read_history(history_path);

	int status = session->status;
	// SA_RESTART is left out so that Ctrl-C also ends a blocking read, of
	// the keyboard or of a pipe.
	struct sigaction action = { .sa_handler = note_interrupt }, old;
	sigaction(SIGINT, &action, &old);
	while (!session->has_quit) {
		AUTO_FREE char *line = read_command(session);
		if (!line)
			break;
		if (*line) {
			add_history(line);
			if (history_path)
				save_history(history_path);
		}
		run_line(session, line, NULL, 0);
		output_flush_echoes(&session->analysis.output);
		fflush(session->analysis.output.printer.out);
	}
	sigaction(SIGINT, &old, NULL);
	activity_reset();
	session->status = status;
}
