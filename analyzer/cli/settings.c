#include "analyzer/cli/settings.h"

#include <regex.h>
#include <strings.h>

#include "analyzer/query/selection.h"
#include "common/safe/number.h"
#include "common/safe/pattern.h"

// The index of `word` among the `count` words, or -1.
static int find_word(const char *word, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (words[i] && strcasecmp(word, words[i]) == 0)
			return (int)i;
	return -1;
}

struct error *command_limit(struct analysis *analysis, char **args)
{
	size_t limit;
	if (!number_parse(args[0], &limit))
		return error_usage("'%s' is not a number of rows; 0 means all",
				   args[0]);
	analysis->settings.limit = limit;
	return NULL;
}

struct error *command_printmode(struct analysis *analysis, char **args)
{
	static const char *const modes[] = { [PRINT_TEXT] = "text",
					     [PRINT_HTML] = "html",
					     [PRINT_CSV] = "csv",
					     [PRINT_JSON] = "json" };
	int mode = find_word(args[0], modes, ARRAY_SIZE(modes));
	char first = args[0][0];
	if (first && !args[0][1] && first != '"') {
		mode = PRINT_DELIMITED;
		analysis->output.printer.delimiter = first;
	}
	if (mode < 0)
		return error_usage(
			"unknown mode '%s'; use text, csv, json, "
			"html or one character to put between fields",
			args[0]);
	analysis->output.printer.mode = mode;
	return NULL;
}

struct error *command_name(struct analysis *analysis, char **args)
{
	static const char *const styles[] = { [NAME_LONG] = "long",
					      [NAME_SHORT] = "short",
					      [NAME_MANGLED] = "mangled" };
	static const char *const sonames[] = { "nosoname", "soname" };
	const char *colon = strchrnul(args[0], ':');
	AUTO_FREE char *word = xstrndup(args[0], colon - args[0]);
	int style = find_word(word, styles, ARRAY_SIZE(styles));
	int soname = *colon ? find_word(colon + 1, sonames, ARRAY_SIZE(sonames))
			    : analysis->settings.shows_soname;
	if (style < 0 || soname < 0)
		return error_usage("unknown style '%s'; use long, short or "
				   "mangled, then perhaps :soname or :nosoname",
				   args[0]);
	analysis->settings.name_style = style;
	analysis->settings.shows_soname = soname;
	analysis->settings.has_chosen_names = true;
	return NULL;
}

static struct error *parse_switch(const char *word, bool *ret)
{
	*ret = strcasecmp(word, "on") == 0;
	return *ret || strcasecmp(word, "off") == 0
		       ? NULL
		       : error_usage("expected on or off, not '%s'", word);
}

struct error *command_arguments(struct analysis *analysis, char **args)
{
	return parse_switch(args[0], &analysis->settings.exports_arguments);
}

struct error *command_inlines(struct analysis *analysis, char **args)
{
	bool is_on;
	struct error *err = parse_switch(args[0], &is_on);
	if (!err)
		query_set_inlines(analysis->query, is_on);
	return err;
}

// Selects each run's first process, and those whose name matches `names`.
static struct error *select_founders(struct query *query, const regex_t *names)
{
	const struct profile *profile = query->profile;
	AUTO_FREE char *list = xstrdup("");
	const struct process *processes = profile->processes.items;
	for (size_t i = 0; i < profile->processes.count; i++) {
		if (i && processes[i].run == processes[i - 1].run &&
		    (!names || regexec(names, processes[i].name, 0, NULL, 0)))
			continue;
		AUTO_FREE char *number =
			xasprintf("%s%zu", i ? "," : "", i + 1);
		list = reconcat(list, list, number, NULL);
	}
	return query_select(query, SELECT_PROCESSES, list);
}

struct error *command_en_desc(struct analysis *analysis, char **args)
{
	if (strcasecmp(args[0], "on") == 0)
		return query_select(analysis->query, SELECT_PROCESSES, "all");
	if (strcasecmp(args[0], "off") == 0)
		return select_founders(analysis->query, NULL);
	if (args[0][0] != '=')
		return error_usage("expected on, off or =REGEX, not '%s'",
				   args[0]);
	AUTO_FREE char *anchored = xasprintf("^(%s)$", args[0] + 1);
	regex_t names;
	struct pattern_fault fault;
	if (!pattern_compile(anchored, REG_NOSUB, &names, &fault))
		return error_usage("bad regular expression '%.200s': %s",
				   args[0] + 1, fault.reason);
	struct error *err = select_founders(analysis->query, &names);
	regfree(&names);
	return err;
}

struct error *command_object_show(struct analysis *analysis, char **args)
{
	return query_display_objects(analysis->query, args[0], OBJECT_SHOW);
}

struct error *command_object_hide(struct analysis *analysis, char **args)
{
	return query_display_objects(analysis->query, args[0], OBJECT_HIDE);
}

struct error *command_object_api(struct analysis *analysis, char **args)
{
	return query_display_objects(analysis->query, args[0], OBJECT_API);
}

struct error *command_object_select(struct analysis *analysis, char **args)
{
	// Showing the objects first checks their names, so that a misspelled
	// one fails before everything has been hidden.
	struct error *err = command_object_show(analysis, args);
	if (!err)
		err = query_display_objects(analysis->query, "all",
					    OBJECT_HIDE);
	return err ? err : command_object_show(analysis, args);
}

struct error *command_objects_default(struct analysis *analysis,
				      UNUSED char **args)
{
	return query_display_objects(analysis->query, "all", OBJECT_SHOW);
}

static struct error *parse_threshold(const char *text, struct threshold *ret)
{
	double percent;
	if (!number_parse_percent(text, &percent) || percent > 100)
		return error_usage("'%s' is no percentage from 0 to 100", text);
	*ret = (struct threshold){ .is_set = true, .percent = percent };
	return NULL;
}

struct error *command_sthresh(struct analysis *analysis, char **args)
{
	return parse_threshold(args[0], &analysis->settings.source_threshold);
}

struct error *command_dthresh(struct analysis *analysis, char **args)
{
	return parse_threshold(args[0],
			       &analysis->settings.disassembly_threshold);
}

struct error *command_compare(struct analysis *analysis, char **args)
{
	static const char *const modes[] = {
		[COMPARE_OFF] = "off",
		[COMPARE_ON] = "on",
		[COMPARE_DELTA] = "delta",
		[COMPARE_RATIO] = "ratio",
	};
	int mode = find_word(args[0], modes, ARRAY_SIZE(modes));
	if (mode < 0)
		return error_usage("'%s' is not on, off, delta or ratio",
				   args[0]);
	analysis->settings.compare = mode;
	return NULL;
}
