#include "analyzer/cli/command.h"

#include <strings.h>

#include "common/safe/number.h"
#include "common/safe/suggest.h"

#define for_each_command(command)                                              \
	for (const struct command *(command) = command_table; (command)->help; \
	     (command)++)

static bool starts(const char *name, const char *word)
{
	return name && strncasecmp(name, word, strlen(word)) == 0;
}

static bool is_named(const char *name, const char *word)
{
	return name && strcasecmp(name, word) == 0;
}

// Finds the command that `word` abbreviates, among those that have all of
// `flags`. If there is none, `*ret` is left alone and that is not an error.
static struct error *find_prefix(const char *word, unsigned flags,
				 const struct command **ret)
{
	AUTO_FREE char *names = xstrdup("");
	size_t count = 0;
	for_each_command(command) {
		if ((command->flags & flags) != flags ||
		    (!starts(command->name, word) &&
		     !starts(command->alias, word)))
			continue;
		names = reconcat(names, names, count++ ? ", " : "",
				 command->name, NULL);
		*ret = command;
	}
	if (count > 1)
		return error_usage("'%s' is ambiguous: it could be %s", word,
				   names);
	return NULL;
}

struct error *command_find(const char *word, const struct command **ret)
{
	struct suggestion suggestion = { .typed = word };
	for_each_command(command) {
		if (is_named(command->name, word) ||
		    is_named(command->alias, word)) {
			*ret = command;
			return NULL;
		}
		if (command->name && !(command->flags & COMMAND_OBSOLETE))
			suggestion_offer(&suggestion, command->name);
	}
	*ret = NULL;
	// gprofng's commands are tried first, so that an abbreviation
	// in a script written for gprofng is not made ambiguous by a
	// command of ours.
	struct error *err =
		*word ? find_prefix(word, COMMAND_GPROFNG, ret) : NULL;
	if (*word && !*ret)
		err = find_prefix(word, 0, ret);
	if (*ret)
		return err;
	if (suggestion.best)
		return error_usage("unknown command '%s'; did you mean '%s'?",
				   word, suggestion.best);
	return error_usage("unknown command '%s'; analyze --help lists them",
			   word);
}

size_t command_required_count(const struct command *command)
{
	size_t count = 0;
	const char *at = command->arguments;
	for (; *at && *at != '['; at += strspn(at, " ")) {
		at += strcspn(at, " ");
		count++;
	}
	return count;
}

bool command_takes_optional(const struct command *command, const char *word)
{
	const char *choice = strchr(command->arguments, '[');
	size_t number;
	if (!choice || !strchr(choice, '|'))
		return choice &&
		       (number_parse(word, &number) || is_named("all", word));
	for (; choice; choice = strchr(choice, '|')) {
		size_t length = strcspn(++choice, "|]");
		if (strlen(word) == length &&
		    strncmp(word, choice, length) == 0)
			return true;
	}
	return false;
}

void print_help(FILE *out)
{
	fputs("Examples:\n"
	      "  analyze test.1.er -summary              the first screen to "
	      "look at\n"
	      "  analyze test.1.er -limit 20 -functions  the hottest "
	      "functions\n"
	      "  analyze test.1.er -csingle parse        who calls it, and "
	      "whom it calls\n"
	      "  analyze test.1.er -printmode json -lines\n"
	      "  analyze test.1.er -export folded out.folded\n"
	      "  analyze test.1.er                       a prompt\n"
	      "\n"
	      "Usage: analyze INPUT... [-COMMAND [ARGUMENT]...]...\n"
	      "\n"
	      "Commands run in order, so a setting goes before the report that "
	      "it shapes. Any\n"
	      "unique prefix names one. In scripts and at the prompt they need "
	      "no dash.\n",
	      out);
	enum {
		USAGE_WIDTH = 28
	};
	for_each_command(command) {
		if (!command->name) {
			fprintf(out, "\n%s:\n", command->help);
			continue;
		}
		if (command->flags & (COMMAND_OBSOLETE | COMMAND_UNLISTED))
			continue;
		AUTO_FREE char *usage = xasprintf("  -%s %s", command->name,
						  command->arguments);
		if (strlen(usage) > USAGE_WIDTH + 2) {
			fprintf(out, "%s\n", usage);
			*usage = '\0';
		}
		fprintf(out, "%-*s %s\n", USAGE_WIDTH + 2, usage,
			command->help);
	}
}
