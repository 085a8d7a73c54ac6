#include "analyzer/query/selection.h"

#include <assert.h>
#include <strings.h>

#include "analyzer/query/call_tree.h"
#include "analyzer/query/expression.h"
#include "analyzer/query/ranges.h"
#include "analyzer/query/selection_state.h"
#include "analyzer/query/stack_test.h"
#include "analyzer/query/time_cuts.h"
#include "common/safe/suggest.h"

// One part of a list such as "1:1-2+2:3": it selects these values of a
// property, in these processes.
struct clause {
	struct ranges processes; // Empty for all.
	struct ranges values;
};

// What the user gave for one selector. `text` is NULL if everything is
// selected. Otherwise it was parsed into clauses, an expression or a stack
// test.
struct criterion {
	char *text;
	const struct property *property;
	VECTOR(struct clause) clauses;
	struct expression *expression;
	struct stack_test *stack_test;
};

struct selection {
	struct criterion criteria[SELECTOR_COUNT];
	bool any_criteria;
	bool is_narrowed;
	struct run_range runs; // While it is narrowed.
	bool inlines;
	VECTOR(struct load_object) objects;
	struct index_map object_places; // From a pointer to an index above.
};

// The property that each selector tests. If it has a noun, a setting that
// matches nothing is an error, whose message uses that noun.
static const struct {
	const char *property, *noun;
} subjects[SELECTOR_COUNT] = {
	[SELECT_THREADS] = { "THRID", "thread" },
	[SELECT_LWPS] = { "LWPID", "thread" },
	[SELECT_CPUS] = { "CPUID", NULL },
	[SELECT_SAMPLES] = { "SAMPLE", NULL },
	[SELECT_PROCESSES] = { "PROCESS", "process" },
	[SELECT_PIDS] = { "PID", "process" },
	[SELECT_RANKS] = { "RANK", "rank" },
	[SELECT_EXPERIMENTS] = { "EXPID", "experiment" },
	[SELECT_TIME] = { "TSTAMP", NULL },
	[SELECT_LABELS] = { "LABEL", NULL },
};

static void criterion_deinit(struct criterion *criterion)
{
	free(criterion->text);
	vector_for_each(clause, &criterion->clauses) {
		vector_deinit(&clause->processes);
		vector_deinit(&clause->values);
	}
	vector_deinit(&criterion->clauses);
	expression_destroy(criterion->expression);
	stack_test_destroy(criterion->stack_test);
}

static void list_object(void *context, struct object_use use)
{
	struct selection *selection = context;
	size_t count = selection->objects.count;
	if (index_map_intern(&selection->object_places, (uintptr_t)use.object,
			     count) == count)
		vector_push(
			&selection->objects,
			(struct load_object){ .name = object_name(use.object),
					      .path = object_path(use.object),
					      .object = use.object });
}

struct selection *selection_create(const struct profile *profile)
{
	struct selection *selection = xcalloc(1, sizeof(*selection));
	selection->inlines = true;
	profile_each_object(profile, list_object, selection);
	return selection;
}

void selection_destroy(struct selection *selection)
{
	if (!selection)
		return;
	for (size_t i = 0; i < SELECTOR_COUNT; i++)
		criterion_deinit(&selection->criteria[i]);
	vector_deinit(&selection->objects);
	index_map_deinit(&selection->object_places);
	free(selection);
}

static bool meets(const struct criterion *criterion, struct query *query,
		  const struct event *event)
{
	if (criterion->stack_test)
		return stack_test_passes(criterion->stack_test, query,
					 event->stack);
	if (criterion->expression)
		return expression_evaluate(criterion->expression, query, event)
			.number;

	struct value value =
		criterion->property
			? criterion->property->of(query->profile, event)
			: UNKNOWN_VALUE;
	vector_for_each(clause, &criterion->clauses)
		if (value.known &&
		    ranges_contain(&clause->values, value.number) &&
		    (!clause->processes.count ||
		     ranges_contain(&clause->processes, event->process + 1)))
			return true;
	return false;
}

bool selection_has_criteria(const struct selection *selection)
{
	return selection->any_criteria || selection->is_narrowed;
}

void query_narrow(struct query *query, const struct run_range *runs)
{
	query->selection->is_narrowed = runs != NULL;
	if (runs)
		query->selection->runs = *runs;
	query_forget_trees(query);
}

bool query_is_narrowed(const struct query *query)
{
	return query->selection->is_narrowed;
}

struct run_range query_runs(const struct query *query)
{
	return query->selection->is_narrowed
		       ? query->selection->runs
		       : (struct run_range){ 0, query->profile->runs.count };
}

static bool has_run(const struct query *query, uint32_t run)
{
	struct run_range runs = query_runs(query);
	return run >= runs.first && run < runs.end;
}

bool selection_accepts(struct query *query, const struct event *event)
{
	const struct selection *selection = query->selection;
	if (!has_run(query, event->run))
		return false;
	// An event must meet each criterion, except SELECT_IGNORE, which it
	// must not meet.
	for (size_t i = 0; selection->any_criteria && i < SELECTOR_COUNT; i++)
		if (selection->criteria[i].text &&
		    meets(&selection->criteria[i], query, event) ==
			    (i == SELECT_IGNORE))
			return false;
	return true;
}

void selection_add_cuts(struct query *query, struct time_cuts *cuts)
{
	const struct criterion *criteria = query->selection->criteria;
	for (size_t i = 0; i < SELECTOR_COUNT; i++) {
		if (criteria[i].expression)
			time_cuts_add_expression(cuts, query,
						 criteria[i].expression);
		if (criteria[i].property)
			time_cuts_add_property(cuts, query->profile,
					       criteria[i].property);
	}
	vector_for_each(clause, &criteria[SELECT_TIME].clauses) {
		vector_for_each(range, &clause->values) {
			vector_push(&cuts->times, range->low);
			vector_push(&cuts->times, (uint64_t)range->high + 1);
		}
	}
}

bool query_selects_run(struct query *query, uint32_t run)
{
	const struct criterion *criteria = query->selection->criteria;
	struct event event = {
		.run = run,
		.process = query->profile->runs.items[run].first_process
	};
	for (size_t i = SELECT_RANKS; i <= SELECT_EXPERIMENTS; i++)
		if (criteria[i].text && !meets(&criteria[i], query, &event))
			return false;
	return has_run(query, run);
}

static struct clause *add_clause(struct criterion *criterion)
{
	vector_push(&criterion->clauses, (struct clause){ 0 });
	return &criterion->clauses.items[criterion->clauses.count - 1];
}

static struct error *parse_clauses(char *text, struct criterion *criterion)
{
	struct error *err = NULL;
	for (char *values; !err && (values = strsep(&text, "+"));) {
		struct clause *clause = add_clause(criterion);
		if (strchr(values, ':'))
			err = ranges_parse(strsep(&values, ":"),
					   &clause->processes);
		if (!err)
			err = ranges_parse(values, &clause->values);
	}
	return err;
}

static struct error *unknown_name(const char *noun, const char *name,
				  const char *nearest, const char *lister)
{
	if (nearest)
		return error_new("there is no %s '%s'; did you mean '%s'?",
				 noun, name, nearest);
	return error_new("there is no %s '%s'; %s lists them", noun, name,
			 lister);
}

// Turns names of labels into the values of the property LABEL.
static struct error *parse_labels(const struct profile *profile, char *text,
				  struct ranges *ranges)
{
	const struct string_table *labels = &profile->labels;
	for (const char *name; (name = strsep(&text, ","));) {
		struct suggestion suggestion = { .typed = name };
		size_t i = 0;
		while (i < labels->strings.count &&
		       strcmp(labels->strings.items[i], name) != 0)
			suggestion_offer(&suggestion,
					 labels->strings.items[i++]);
		if (i == labels->strings.count)
			return unknown_name("label", name, suggestion.best,
					    "'-indxobj Labels'");
		int64_t number = (int64_t)i + 1;
		vector_push(ranges, (struct range){ number, number });
	}
	return NULL;
}

// Fails unless some thread of the profile meets the criterion. A mistyped
// number would otherwise give an empty report that looks true.
static struct error *check_exists(struct query *query,
				  const struct criterion *criterion,
				  const char *noun)
{
	const struct profile *profile = query->profile;
	vector_for_each(thread, &profile->threads) {
		struct event event = {
			.run = profile->processes.items[thread->process].run,
			.process = thread->process,
			.thread = thread - profile->threads.items,
		};
		if (meets(criterion, query, &event))
			return NULL;
	}
	return error_new("there is no %s '%s' in this profile", noun,
			 criterion->text);
}

static struct error *parse_criterion(struct query *query,
				     enum selector selector,
				     struct criterion *criterion)
{
	AUTO_FREE char *text = xstrdup(criterion->text);
	if (subjects[selector].property)
		criterion->property =
			property_find(subjects[selector].property);

	switch (selector) {
	case SELECT_FILTER:
		return expression_parse(text, query, &criterion->expression);
	case SELECT_FOCUS:
	case SELECT_IGNORE:
		criterion->stack_test = stack_test_create();
		return stack_test_add(criterion->stack_test,
				      PATTERN_FUNCTION_PART, text);
	case SELECT_TIME:
		return ranges_parse_seconds(text,
					    &add_clause(criterion)->values);
	case SELECT_LABELS:
		return parse_labels(query->profile, text,
				    &add_clause(criterion)->values);
	default:
		break;
	}
	struct error *err = parse_clauses(text, criterion);
	if (err || !subjects[selector].noun)
		return err;
	return check_exists(query, criterion, subjects[selector].noun);
}

struct error *query_select(struct query *query, enum selector selector,
			   const char *text)
{
	struct criterion criterion = { 0 };
	if (*text && strcasecmp(text, "all") != 0) {
		criterion.text = xstrdup(text);
		struct error *err =
			parse_criterion(query, selector, &criterion);
		if (err) {
			criterion_deinit(&criterion);
			return err;
		}
	}

	struct selection *selection = query->selection;
	criterion_deinit(&selection->criteria[selector]);
	selection->criteria[selector] = criterion;
	selection->any_criteria = false;
	for (size_t i = 0; i < SELECTOR_COUNT; i++)
		selection->any_criteria |= selection->criteria[i].text != NULL;
	query_forget_trees(query);
	return NULL;
}

const char *query_selection(const struct query *query, enum selector selector)
{
	return query->selection->criteria[selector].text;
}

void query_set_inlines(struct query *query, bool shown)
{
	if (query->selection->inlines != shown)
		query_forget_trees(query);
	query->selection->inlines = shown;
}

bool selection_shows_inlines(const struct selection *selection)
{
	return selection->inlines;
}

// Reports show an object as "<name>", so the user may type that too.
static bool is_named(const struct load_object *object, const char *name)
{
	AUTO_FREE char *bracketed = xasprintf("<%s>", object->name);
	return strcasecmp(name, "all") == 0 ||
	       strcmp(name, object->name) == 0 ||
	       strcmp(name, object->path) == 0 || strcmp(name, bracketed) == 0;
}

struct error *query_display_objects(struct query *query, const char *names,
				    enum object_display display)
{
	struct selection *selection = query->selection;
	AUTO_FREE bool *named = xcalloc(selection->objects.count, sizeof(bool));
	AUTO_FREE char *copy = xstrdup(names);
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		struct suggestion suggestion = { .typed = name };
		bool found = strcasecmp(name, "all") == 0;
		vector_for_each(object, &selection->objects) {
			suggestion_offer(&suggestion, object->name);
			if (is_named(object, name))
				found = named[object -
					      selection->objects.items] = true;
		}
		if (!found)
			return unknown_name("load object", name,
					    suggestion.best, "-object_list");
	}
	for (size_t i = 0; i < selection->objects.count; i++)
		if (named[i])
			selection->objects.items[i].display = display;
	query_forget_trees(query);
	return NULL;
}

enum object_display selection_display(const struct selection *selection,
				      const struct object *object)
{
	uint32_t place =
		index_map_find(&selection->object_places, (uintptr_t)object);
	assert(place != INDEX_NONE);
	return selection->objects.items[place].display;
}

const struct load_object *query_load_object(const struct query *query,
					    size_t index)
{
	const struct selection *selection = query->selection;
	return index < selection->objects.count
		       ? &selection->objects.items[index]
		       : NULL;
}
