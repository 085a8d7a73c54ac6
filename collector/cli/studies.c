#include "collector/cli/studies.h"

#include "collector/cli/options.h"
#include "collector/store/notes.h"
#include "hwctables/lookup/resolve.h"
#include "hwctables/study/study_events.h"

struct chooser {
	struct options *options;
	struct catalog *catalog;
	// The counters of -h, and those that studies have added so far.
	struct counter_list list;
};

// Whether this is a metric of the CPU clock, which a formula can use without
// any counter.
static bool is_clock_metric(const char *name)
{
	static const char *const names[] = { "totalcpu", "user", "system",
					     "samples" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(names[i], name) == 0)
			return true;
	}
	return false;
}

// Lists the events of the study that are not among the counters yet.
static struct error *find_new_events(const struct chooser *c,
				     const struct study *study,
				     const char **ret, size_t *count_ret)
{
	const char *names[MAX_COUNTER_ENTRIES];
	for (size_t i = 0; i < c->list.entry_count; i++)
		names[i] = c->list.entries[i].name;
	struct measured_names measured = { .catalog = c->catalog,
					   .names = names,
					   .count = c->list.entry_count };
	size_t entry_count = c->list.entry_count;
	*count_ret = 0;
	for (size_t i = 0; i < formula_event_count(study->formula); i++) {
		const char *event = formula_event(study->formula, i);
		if (is_clock_metric(event) ||
		    measured_names_find(&measured, event) >= 0)
			continue;
		struct resolved counter;
		struct problem problem;
		if (!resolve_counter(c->catalog, event, &counter, &problem))
			return error_usage("%s: %s", study->name, problem.text);
		ret[(*count_ret)++] = event;
		entry_count += counter.count;
	}
	if (entry_count > MAX_COUNTER_ENTRIES)
		return error_usage("%s: it would make more than %d counters; "
				   "run it by itself",
				   study->name, MAX_COUNTER_ENTRIES);
	return NULL;
}

static struct error *add_study(struct chooser *c, const struct study *wanted)
{
	struct study_list *chosen = &c->options->studies;
	if (study_list_find(chosen, wanted->name))
		return NULL;
	if (is_clock_metric(wanted->name))
		return error_usage("'%s' is a measured metric; give the "
				   "formula another name",
				   wanted->name);
	const char *events[MAX_FORMULA_EVENTS];
	size_t count;
	struct error *err = find_new_events(c, wanted, events, &count);
	if (!err)
		err = study_list_add_copy(chosen, wanted);
	// List the events again from the copy. The options keep pointers to
	// these names, and only the copy lives as long as the options do.
	if (!err)
		err = find_new_events(c, study_list_find(chosen, wanted->name),
				      events, &count);
	struct problem problem;
	for (size_t i = 0; !err && i < count; i++) {
		if (!counter_list_add(&c->list, c->catalog, events[i],
				      &problem))
			return error_usage("%s: %s", wanted->name,
					   problem.text);
		vector_push(&c->options->counters, events[i]);
	}
	return err;
}

// A study that this CPU cannot count must not stop the others.
static struct error *add_all_studies(struct chooser *c)
{
	AUTO(study_list_deinit) struct study_list all = { 0 };
	struct error *err = study_list_add_canned(&all, c->catalog, "all");
	for (size_t i = 0; !err && i < all.count; i++) {
		struct error *refusal = add_study(c, &all.items[i]);
		if (refusal)
			note("leaving out %s", error_message(refusal));
		error_destroy(refusal);
	}
	return err;
}

static struct error *choose(struct chooser *c)
{
	const struct options *options = c->options;
	struct problem problem;
	if (!catalog_open(NULL, &c->catalog, &problem))
		return error_new("%s", problem.text);
	vector_for_each(argument, &options->counters) {
		if (!counter_list_add(&c->list, c->catalog, *argument,
				      &problem))
			return error_usage("%s", problem.text);
	}
	c->list.has_studies = true;
	AUTO(study_list_deinit) struct study_list wanted = { 0 };
	struct error *err = NULL;
	bool all = false;
	for (size_t i = 0; !err && i < options->study_names.count; i++) {
		const char *names = options->study_names.items[i];
		if (strcasecmp(names, "all") == 0)
			all = true;
		else
			err = study_list_add_canned(&wanted, c->catalog, names);
	}
	for (size_t i = 0; !err && i < options->formulas.count; i++)
		err = study_list_add_formula(&wanted, c->catalog,
					     options->formulas.items[i]);
	for (size_t i = 0; !err && i < wanted.count; i++)
		err = add_study(c, &wanted.items[i]);
	return err || !all ? err : add_all_studies(c);
}

struct error *studies_choose(struct options *options)
{
	if (!options->study_names.count && !options->formulas.count)
		return NULL;
	AUTO_FREE struct chooser *chooser = XCNEW(struct chooser);
	chooser->options = options;
	struct error *err = choose(chooser);
	catalog_close(chooser->catalog);
	return err;
}

uint64_t study_tags(const struct study *study, struct catalog *catalog,
		    const struct counter_list *list)
{
	const char *names[MAX_COUNTER_ENTRIES];
	for (size_t i = 0; i < list->entry_count; i++)
		names[i] = list->entries[i].name;
	struct measured_names measured = { .catalog = catalog,
					   .names = names,
					   .count = list->entry_count };
	uint64_t tags = 0;
	for (size_t i = 0; i < formula_event_count(study->formula); i++) {
		int found = measured_names_find(
			&measured, formula_event(study->formula, i));
		tags |= found < 0 ? 0 : 1ULL << list->entries[found].tag;
	}
	return tags;
}
