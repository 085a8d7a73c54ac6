#include "collector/cli/options.h"

#include "collector/cli/option_conflicts.h"
#include "collector/cli/option_table.h"
#include "common/safe/suggest.h"

void options_print_help(FILE *out)
{
	fputs("Examples:\n"
	      "  collect ./app input.txt           profile by the CPU clock\n"
	      "  collect -h cycles,insts ./app     and by hardware counters\n"
	      "  collect -o make.er make -j8       every process of a build\n"
	      "  collect --pid 4711 -t 10          a running process, for 10 "
	      "s\n"
	      "  collect --count ./app             exact counts, with IPC\n"
	      "  analyze test.1.er -functions      then read the result\n"
	      "\n"
	      "Usage: collect [OPTIONS] [--] PROGRAM [ARGUMENTS]\n",
	      out);
	for_each_option(row) {
		if (!row->name) {
			fprintf(out, "\n%s:\n", row->help);
		} else if (row->help) {
			AUTO_FREE char *typed =
				concat(row->name, " ", row->value_name, NULL);
			fprintf(out, "  %-27s %s\n", typed, row->help);
		}
	}
	fputs("\ncollect ends as the program ended. Its own statuses are 2 "
	      "(wrong usage),\n125 (failure), 126 (cannot run the program) and "
	      "127 (program not found).\n",
	      out);
}

// Finds the option that `word` starts with. If the value is in the same word,
// as in "-phi" or "--engine=ring", `*value_ret` is set to it.
static const struct option *find_option(const char *word,
					const char **value_ret)
{
	for_each_option(row) {
		size_t length = row->name ? strlen(row->name) : 0;
		if (!length || strncmp(word, row->name, length) != 0)
			continue;
		const char *rest = word + length;
		bool is_long = row->name[1] == '-';
		if (*rest && (!row->value_name || (is_long && *rest != '=')))
			continue;
		*value_ret = *rest ? rest + is_long : NULL;
		return row;
	}
	return NULL;
}

// Returns the long option that `word` is probably a misspelling of, or NULL.
// With `exactly`, only the number of dashes may differ.
static const char *nearest_option(const char *word, bool exactly)
{
	AUTO_FREE char *typed = concat("--", word + strspn(word, "-"), NULL);
	*strchrnul(typed, '=') = '\0';
	struct suggestion suggestion = { .typed = typed };
	for_each_option(row)
		if (row->name && row->name[1] == '-')
			suggestion_offer(&suggestion, row->name);
	bool exact = suggestion.best && strcmp(suggestion.best, typed) == 0;
	return exact || !exactly ? suggestion.best : NULL;
}

// Moves `*words` past the option and its value.
static struct error *take_option(struct options *options, char ***words)
{
	const char *word = *(*words)++, *value = NULL;
	const struct option *option = find_option(word, &value);
	// A long option typed with one dash is an error. Otherwise "-help"
	// would be read as "-h elp".
	bool one_dash_short = word[1] != '-' && nearest_option(word, true);
	if (!option || one_dash_short) {
		const char *nearest = nearest_option(word, false);
		return error_usage("unknown option %s; try %s", word,
				   nearest ? nearest : "--help");
	}
	if (!option->set) {
		options->action = option->action;
		return NULL;
	}
	if (option->value_name && !value) {
		if (!**words && strcmp(option->name, "-h") == 0) {
			options->action = ACTION_LIST_COUNTERS;
			return NULL;
		}
		if (!**words)
			return error_usage("%s needs a value: %s", word,
					   option->value_name);
		value = *(*words)++;
	}
	struct error *err = option->set(options, value);
	return err ? error_wrap(err, "%s %s", option->name, value ? value : "")
		   : NULL;
}

struct error *options_parse(char **words, struct options *ret)
{
	*ret = (struct options){
		.archive = ARCHIVE_OWN,
		.descriptor = { .clock_period_us = DEFAULT_CLOCK_PERIOD_US,
				.usage_period_s = 1,
				.follow = FOLLOW_ON,
				.archive = "on" },
	};
	while (*words && (*words)[0] == '-' && (*words)[1]) {
		if (strcmp(*words, "--") == 0) {
			words++;
			break;
		}
		struct error *err = take_option(ret, &words);
		if (err)
			return err;
	}
	ret->command = words;
	return options_check_combination(ret);
}

void options_deinit(struct options *options)
{
	vector_deinit(&options->counters);
	vector_deinit(&options->study_names);
	vector_deinit(&options->formulas);
	study_list_deinit(&options->studies);
	vector_deinit(&options->comments);
}

struct launch_request options_target(const struct options *options,
				     const char *program_path)
{
	return (struct launch_request){ .command = options->command,
					.program_path = program_path,
					.attach_pid = options->attach_pid };
}

struct destination_request options_destination(const struct options *options)
{
	return (struct destination_request){
		.experiment_name = options->experiment_name,
		.replace = options->replace,
		.parent_directory = options->parent_directory,
		.group_name = options->group_name,
		.command = options->command,
		.attach_pid = options->attach_pid,
		.comments = options->comments.items,
		.comment_count = options->comments.count,
		.studies = &options->studies,
	};
}
