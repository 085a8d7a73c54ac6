// Commands that change how later reports look, and where they go.
#include <errno.h>
#include <regex.h>
#include <strings.h>

#include "analyzer/query/selection.h"
#include "analyzer/views/commands.h"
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

struct error *command_limit(struct view *view, char **args)
{
	size_t limit;
	if (!number_parse(args[0], &limit))
		return error_usage("'%s' is not a number of rows; 0 means all",
				   args[0]);
	view->limit = limit;
	return NULL;
}

struct error *command_printmode(struct view *view, char **args)
{
	static const char *const modes[] = { [PRINT_TEXT] = "text",
					     [PRINT_HTML] = "html",
					     [PRINT_CSV] = "csv",
					     [PRINT_JSON] = "json" };
	int mode = find_word(args[0], modes, ARRAY_SIZE(modes));
	char first = args[0][0];
	if (first && !args[0][1] && first != '"') {
		mode = PRINT_DELIMITED;
		view->printer.delimiter = first;
	}
	if (mode < 0)
		return error_usage(
			"unknown mode '%s'; use text, csv, json, "
			"html or one character to put between fields",
			args[0]);
	view->printer.mode = mode;
	return NULL;
}

struct error *command_name(struct view *view, char **args)
{
	static const char *const styles[] = { [NAME_LONG] = "long",
					      [NAME_SHORT] = "short",
					      [NAME_MANGLED] = "mangled" };
	static const char *const sonames[] = { "nosoname", "soname" };
	const char *colon = strchrnul(args[0], ':');
	AUTO_FREE char *word = xstrndup(args[0], colon - args[0]);
	int style = find_word(word, styles, ARRAY_SIZE(styles));
	int soname = *colon ? find_word(colon + 1, sonames, ARRAY_SIZE(sonames))
			    : view->shows_soname;
	if (style < 0 || soname < 0)
		return error_usage("unknown style '%s'; use long, short or "
				   "mangled, then perhaps :soname or :nosoname",
				   args[0]);
	view->name_style = style;
	view->shows_soname = soname;
	view->has_chosen_names = true;
	return NULL;
}

struct error *command_inlines(struct view *view, char **args)
{
	static const char *const words[] = { "off", "on" };
	int shown = find_word(args[0], words, ARRAY_SIZE(words));
	if (shown < 0)
		return error_usage("expected on or off, not '%s'", args[0]);
	query_set_inlines(view->query, shown);
	return NULL;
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

struct error *command_en_desc(struct view *view, char **args)
{
	if (strcasecmp(args[0], "on") == 0)
		return query_select(view->query, SELECT_PROCESSES, "all");
	if (strcasecmp(args[0], "off") == 0)
		return select_founders(view->query, NULL);
	if (args[0][0] != '=')
		return error_usage("expected on, off or =REGEX, not '%s'",
				   args[0]);
	AUTO_FREE char *anchored = xasprintf("^(%s)$", args[0] + 1);
	regex_t names;
	struct pattern_fault fault;
	if (!pattern_compile(anchored, REG_NOSUB, &names, &fault))
		return error_usage("bad regular expression '%.200s': %s",
				   args[0] + 1, fault.reason);
	struct error *err = select_founders(view->query, &names);
	regfree(&names);
	return err;
}

struct error *view_close_output(struct view *view)
{
	AUTO_FREE char *path = TAKE(view->out_path);
	FILE *out = view->printer.out;
	view->printer.out = stdout;
	if (path && fclose(out) != 0)
		return error_from_errno(errno, "cannot write %s", path);
	return NULL;
}

static struct error *redirect(struct view *view, const char *path,
			      const char *mode)
{
	bool is_file = strcmp(path, "-") != 0 && strcmp(path, "--") != 0;
	FILE *out = is_file ? fopen(path, mode) : path[1] ? stderr : stdout;
	if (!out)
		return error_from_errno(errno, "cannot write %s", path);
	struct error *err = view_close_output(view);
	view->printer.out = out;
	view->out_path = is_file ? xstrdup(path) : NULL;
	return err;
}

struct error *command_outfile(struct view *view, char **args)
{
	return redirect(view, args[0], "we");
}

struct error *command_appendfile(struct view *view, char **args)
{
	return redirect(view, args[0], "ae");
}

struct error *command_object_show(struct view *view, char **args)
{
	return query_display_objects(view->query, args[0], OBJECT_SHOW);
}

struct error *command_object_hide(struct view *view, char **args)
{
	return query_display_objects(view->query, args[0], OBJECT_HIDE);
}

struct error *command_object_api(struct view *view, char **args)
{
	return query_display_objects(view->query, args[0], OBJECT_API);
}

struct error *command_object_select(struct view *view, char **args)
{
	// The first call checks the names before anything is hidden.
	struct error *err = command_object_show(view, args);
	if (!err)
		err = query_display_objects(view->query, "all", OBJECT_HIDE);
	return err ? err : command_object_show(view, args);
}

struct error *command_objects_default(struct view *view, char **args)
{
	(void)args;
	return query_display_objects(view->query, "all", OBJECT_SHOW);
}
