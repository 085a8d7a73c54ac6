#include "analyzer/views/metric_list.h"

#include <strings.h>

#include "common/safe/suggest.h"

static const struct aspect_words {
	const char *spelling, *title;
} aspects[] = {
	[ASPECT_EXCLUSIVE] = { "e", "Exclusive" },
	[ASPECT_INCLUSIVE] = { "i", "Inclusive" },
	[ASPECT_ATTRIBUTED] = { "a", "Attributed" },
	[ASPECT_NAME] = { "name", "Name" },
	[ASPECT_SIZE] = { "size", "Size" },
	[ASPECT_ADDRESS] = { "address", "PC Address" },
};

static const struct metric_choice name_choice = { .aspect = ASPECT_NAME,
						  .shows_value = true };

const char *aspect_flavor(enum aspect aspect)
{
	return aspect < ASPECT_NAME ? aspects[aspect].title : NULL;
}

char *metric_choice_title(struct metric_choice choice)
{
	const char *title = aspects[choice.aspect].title;
	return choice.metric ? xasprintf("%s %s", title, choice.metric->title)
			     : xstrdup(title);
}

// A new string, such as "e.%totalcpu".
static char *metric_choice_spelling(struct metric_choice choice)
{
	const char *spelling = aspects[choice.aspect].spelling;
	if (!choice.metric)
		return xstrdup(spelling);
	bool is_hidden = !choice.shows_value && !choice.shows_percent;
	return xasprintf("%s%s%s%s%s", spelling, choice.shows_value ? "." : "",
			 choice.shows_percent ? "%" : "", is_hidden ? "!" : "",
			 choice.metric->name);
}

static struct metric_choice usual_choice(const struct metric *metric,
					 enum aspect aspect)
{
	return (struct metric_choice){ aspect, metric, true, !metric->formula };
}

struct metric_choices analysis_metrics(const struct analysis *analysis,
				       bool everything)
{
	struct metric_choices list = { 0 };
	if (analysis->settings.chosen_metrics.count && !everything) {
		vector_for_each(choice, &analysis->settings.chosen_metrics)
			vector_push(&list, *choice);
		return list;
	}
	everything |= printer_includes(&analysis->output.printer, FOR_PROGRAMS);
	struct metric_choice sort = analysis_sort(analysis);
	vector_for_each(each, &analysis->profile->metrics) {
		const struct metric *metric = *each;
		// The default list includes the sort metric, because otherwise
		// the rows would seem to be in no order.
		bool is_sorted = sort.metric == metric;
		bool by_inclusive = sort.aspect == ASPECT_INCLUSIVE;
		if (everything || metric->shows_exclusive ||
		    (is_sorted && !by_inclusive))
			vector_push(&list,
				    usual_choice(metric, ASPECT_EXCLUSIVE));
		if (everything || metric->shows_inclusive ||
		    (is_sorted && by_inclusive))
			vector_push(&list,
				    usual_choice(metric, ASPECT_INCLUSIVE));
	}
	vector_push(&list, name_choice);
	return list;
}

struct metric_choice analysis_sort(const struct analysis *analysis)
{
	if (analysis->settings.has_chosen_sort)
		return analysis->settings.chosen_sort;
	vector_for_each(choice, &analysis->settings.chosen_metrics)
		if (choice->metric)
			return *choice;
	if (!analysis->profile->metrics.count)
		return name_choice;
	const struct metric *first = analysis->profile->metrics.items[0];
	return usual_choice(first,
			    first->shows_inclusive && !first->shows_exclusive
				    ? ASPECT_INCLUSIVE
				    : ASPECT_EXCLUSIVE);
}

const struct metric *analysis_weight_metric(const struct analysis *analysis)
{
	const struct metric *sorted = analysis_sort(analysis).metric;
	if (sorted && !sorted->formula)
		return sorted;
	vector_for_each(metric, &analysis->profile->metrics)
		if (!(*metric)->formula)
			return *metric;
	return NULL;
}

struct analysis analysis_sorted_by_cost(const struct analysis *analysis)
{
	struct analysis copy = *analysis;
	copy.settings.has_chosen_sort = true;
	copy.settings.sort_is_reversed = false;
	copy.settings.chosen_sort = (struct metric_choice){
		ASPECT_EXCLUSIVE, analysis_weight_metric(analysis), true, true
	};
	return copy;
}

static const struct metric_choice *
find_choice(const struct metric_choices *list, struct metric_choice wanted)
{
	vector_for_each(choice, list)
		if (choice->aspect == wanted.aspect &&
		    choice->metric == wanted.metric)
			return choice;
	return NULL;
}

static struct error *unknown_metric(const struct profile *profile,
				    const char *name)
{
	struct suggestion suggestion = { .typed = name };
	AUTO_FREE char *known = xstrdup("");
	vector_for_each(metric, &profile->metrics) {
		suggestion_offer(&suggestion, (*metric)->name);
		known = reconcat(known, known, *known ? ", " : "",
				 (*metric)->name, NULL);
	}
	if (suggestion.best)
		return error_new("no metric '%s'; did you mean '%s'?", name,
				 suggestion.best);
	return error_new(
		"the metric '%s' was not measured; there is data for: %s", name,
		*known ? known : "nothing");
}

// Whether "hwc" in a metric list includes this metric.
static bool is_counter(const struct metric *metric)
{
	return !metric->formula && metric->unit == UNIT_EVENTS &&
	       metric->shows_exclusive && strcmp(metric->name, "samples") != 0;
}

static bool name_covers(const char *name, const struct metric *metric)
{
	return !strcasecmp(name, "any") || !strcasecmp(name, "all") ||
	       (!strcasecmp(name, "hwc") && is_counter(metric)) ||
	       !strcasecmp(name, metric->name);
}

// What comes before a metric's name in an item such as "ei.%user". The letters
// are the flavors: exclusive, inclusive or attributed. "." or "+" shows the
// value, "%" shows the percentage, and "!" shows neither.
struct prefix {
	char flavors[4];
	bool shows_value, shows_percent, is_bare;
};

// Returns the metric's name, which follows the prefix. A name without a prefix
// is taken as exclusive, with both value and percentage.
static const char *parse_prefix(const char *item, struct prefix *ret)
{
	size_t flavor_count = strspn(item, "eia");
	const char *signs = item + flavor_count;
	size_t sign_count = strspn(signs, ".+%!");
	*ret = (struct prefix){ "e", true, true, true };
	if (!flavor_count || flavor_count >= sizeof(ret->flavors) ||
	    !sign_count)
		return item;
	*ret = (struct prefix){ 0 };
	memcpy(ret->flavors, item, flavor_count);
	for (size_t i = 0; i < sign_count; i++) {
		ret->shows_value |= signs[i] == '.' || signs[i] == '+';
		ret->shows_percent |= signs[i] == '%';
	}
	return signs + sign_count;
}

static struct metric_choice prefixed_choice(const struct prefix *prefix,
					    char flavor,
					    const struct metric *metric)
{
	struct metric_choice choice = {
		.aspect = flavor == 'e'	  ? ASPECT_EXCLUSIVE
			  : flavor == 'i' ? ASPECT_INCLUSIVE
					  : ASPECT_ATTRIBUTED,
		.metric = metric,
		.shows_value = prefix->shows_value,
		.shows_percent = prefix->shows_percent,
	};
	// A formula has no percentage, so show its value instead.
	if (metric->formula) {
		choice.shows_value |= choice.shows_percent;
		choice.shows_percent = false;
	}
	return choice;
}

// Appends the choices that one item of a list stands for. It can be several, as
// with "ei.user" or "e.any".
static struct error *parse_item(const struct profile *profile, const char *item,
				struct metric_choices *list)
{
	for (enum aspect aspect = ASPECT_NAME; aspect < ARRAY_SIZE(aspects);
	     aspect++) {
		if (strcasecmp(item, aspects[aspect].spelling) == 0) {
			vector_push(list, (struct metric_choice){
						  aspect, NULL, true, false });
			return NULL;
		}
	}
	struct prefix prefix;
	const char *name = parse_prefix(item, &prefix);
	size_t old_count = list->count;
	vector_for_each(metric, &profile->metrics)
		if (name_covers(name, *metric))
			for (const char *at = prefix.flavors; *at; at++)
				vector_push(list, prefixed_choice(&prefix, *at,
								  *metric));
	return list->count > old_count ? NULL : unknown_metric(profile, name);
}

// Returns the length of the first item of a list. Colons separate the items,
// but a counter's name can hold one too, so the longest name of a measured
// metric wins.
static size_t item_length(const struct profile *profile, const char *text)
{
	struct prefix prefix;
	const char *name = parse_prefix(text, &prefix);
	size_t length = strcspn(name, ":");
	vector_for_each(metric, &profile->metrics) {
		size_t known = strlen((*metric)->name);
		if (known > length &&
		    !strncasecmp(name, (*metric)->name, known) &&
		    (!name[known] || name[known] == ':'))
			length = known;
	}
	return name - text + length;
}

static struct error *parse_list(const struct profile *profile, const char *text,
				struct metric_choices *list)
{
	do {
		size_t length = item_length(profile, text);
		AUTO_FREE char *item = xstrndup(text, length);
		struct error *err = parse_item(profile, item, list);
		if (err)
			return err;
		text += length + (text[length] == ':');
	} while (*text);

	vector_for_each(choice, list) {
		if (find_choice(list, *choice) != choice) {
			AUTO_FREE char *title = metric_choice_title(*choice);
			return error_usage("%s is in the list twice", title);
		}
	}
	if (!find_choice(list, name_choice))
		vector_push(list, name_choice);
	return NULL;
}

static char *describe_metrics(const struct analysis *analysis)
{
	struct metric_choices list = analysis_metrics(analysis, false);
	char *text = xstrdup("Current metrics: ");
	vector_for_each(choice, &list) {
		AUTO_FREE char *spelling = metric_choice_spelling(*choice);
		text = reconcat(text, text, choice == list.items ? "" : ":",
				spelling, NULL);
	}
	vector_deinit(&list);
	return text;
}

static char *describe_sort(const struct analysis *analysis)
{
	AUTO_FREE char *title = metric_choice_title(analysis_sort(analysis));
	AUTO_FREE char *spelling =
		metric_choice_spelling(analysis_sort(analysis));
	return xasprintf("Current Sort Metric: %s ( %s%s )", title,
			 analysis->settings.sort_is_reversed ? "-" : "",
			 spelling);
}

struct error *command_metrics(struct analysis *analysis, char **args)
{
	struct metric_choices list = { 0 };
	if (strcasecmp(args[0], "default") != 0) {
		struct error *err =
			parse_list(analysis->profile, args[0], &list);
		if (err) {
			vector_deinit(&list);
			return err;
		}
	}
	vector_deinit(&analysis->settings.chosen_metrics);
	analysis->settings.chosen_metrics = list;
	if (list.count && !find_choice(&list, analysis->settings.chosen_sort))
		analysis->settings.has_chosen_sort =
			analysis->settings.sort_is_reversed = false;
	vector_push(&analysis->output.pending_echoes,
		    describe_metrics(analysis));
	vector_push(&analysis->output.pending_echoes, describe_sort(analysis));
	return NULL;
}

struct error *command_sort(struct analysis *analysis, char **args)
{
	bool is_reversed = args[0][0] == '-';
	const char *text = args[0] + is_reversed;
	bool is_default = strcasecmp(text, "default") == 0;
	if (!is_default) {
		struct metric_choices list = { 0 };
		struct error *err = parse_list(analysis->profile, text, &list);
		if (!err)
			analysis->settings.chosen_sort = list.items[0];
		vector_deinit(&list);
		if (err)
			return err;
	}
	analysis->settings.has_chosen_sort = !is_default;
	analysis->settings.sort_is_reversed = is_reversed;
	vector_push(&analysis->output.pending_echoes, describe_sort(analysis));
	return NULL;
}

static void list_choice(struct report *report, struct metric_choice choice,
			int title_width)
{
	static const char *const units[] = { [UNIT_NS] = "seconds",
					     [UNIT_EVENTS] = "events",
					     [UNIT_BYTES] = "bytes",
					     [UNIT_RATIO] = "ratio" };
	AUTO_FREE char *title = metric_choice_title(choice);
	AUTO_FREE char *spelling = metric_choice_spelling(choice);
	report_add_line(report, "%*s: %s", title_width, title, spelling);
	if (choice.aspect != ASPECT_EXCLUSIVE)
		return;
	struct cell *cells = report_add_row(report, (struct row){ 0 });
	cells[0] = cell_text(choice.metric->name);
	cells[1] = cell_text(choice.metric->title);
	cells[2] = cell_text(units[choice.metric->unit]);
}

struct error *command_metric_list(struct analysis *analysis, UNUSED char **args)
{
	AUTO(report_deinit) struct report report = { .name = "metric_list" };
	static const char *const keys[] = { "name", "title", "unit" };
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		report_add_column(&report,
				  (struct column){ .key = keys[i],
						   .audience = FOR_PROGRAMS });
	AUTO_FREE char *metrics = describe_metrics(analysis);
	AUTO_FREE char *sort = describe_sort(analysis);
	report_add_line(&report, "%s", metrics);
	report_add_line(&report, "%s", sort);
	report_add_line(&report, "Available metrics:");

	size_t longest = 0;
	vector_for_each(metric, &analysis->profile->metrics)
		longest = MAX(longest, strlen((*metric)->title));
	int width = (int)(longest + strlen("Exclusive "));
	vector_for_each(metric, &analysis->profile->metrics) {
		list_choice(&report, usual_choice(*metric, ASPECT_EXCLUSIVE),
			    width);
		list_choice(&report, usual_choice(*metric, ASPECT_INCLUSIVE),
			    width);
	}
	list_choice(&report, (struct metric_choice){ .aspect = ASPECT_SIZE },
		    width);
	list_choice(&report, (struct metric_choice){ .aspect = ASPECT_ADDRESS },
		    width);
	list_choice(&report, name_choice, width);
	return analysis_print(analysis, &report);
}
