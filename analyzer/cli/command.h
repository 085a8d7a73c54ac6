// analyzer/cli/command.h: the one table of commands, for arguments, scripts and
// the prompt.
#ifndef ERPROF_COMMAND_H
#define ERPROF_COMMAND_H

#include "analyzer/views/analysis.h"

struct session;

enum command_flag {
	// gprofng has this command too. If an abbreviation fits both it and a
	// command that only we have, it means this one.
	COMMAND_GPROFNG = 1 << 0,
	// Runs without a profile, which is otherwise loaded first.
	COMMAND_NO_PROFILE = 1 << 1,
	// Its effect is lost with the profile, so it is run again whenever the
	// inputs are loaded anew.
	COMMAND_REPLAYED = 1 << 2,
	// Narrows what is counted. If it fails, a script stops: what followed
	// would answer another question.
	COMMAND_SELECTS = 1 << 3,
	// In a script or at the prompt, its last required argument may hold
	// blanks without quotes.
	COMMAND_LONG_ARGUMENT = 1 << 4,
	COMMAND_IN_RC = 1 << 5, // A setting that ~/.er.rc may hold.
	// A command of gprofng's that has no meaning here. It is accepted, and
	// prints its `help` as the reason why it does nothing.
	COMMAND_OBSOLETE = 1 << 6,
	COMMAND_UNLISTED = 1 << 7, // Left out of the help.
};

// How a command shows several inputs while -compare is on. None adds them up.
enum input_handling {
	INPUTS_UNUSED, // It prints no figures: it is a setting, or lists names.
	INPUTS_APART, // It shows each input's own, with or without -compare.
	INPUTS_COMPARED, // It has a form that judges the changes.
	// It is run for each trial; see compare_side_by_side().
	INPUTS_SIDE_BY_SIDE,
	INPUTS_IN_TURN,
	INPUTS_REFUSED, // What it writes has no room for several runs.
};

struct command {
	const char *name;
	// A word for each argument. One in brackets is optional, and is taken
	// only if it is a number or "all", or one of "[these|words]".
	const char *arguments;
	const char *help; // Up to 48 characters.
	unsigned flags;
	// A row has `run`, or else `control` if it needs the whole session.
	command_fn *run;
	struct error *(*control)(struct session *session,
				 const struct command *command, char **args);
	enum input_handling inputs;
	// Optional: takes the place of `run` while -compare is on.
	command_fn *compare;
	// Optional: a first argument with which `inputs` does not apply.
	const char *except_for;
	bool takes_own_name; // Its name is passed as its only argument.
	const char *alias;
	int variant; // Which of the commands that share a `control` this is.
};

// Ends with a row of zeros. A row with only `help` is a heading.
extern const struct command command_table[];

// By name, alias or unique prefix, in any letter case.
struct error *command_find(const char *word, const struct command **ret);

size_t command_required_count(const struct command *command);
bool command_takes_optional(const struct command *command, const char *word);

void print_help(FILE *out);

#endif
