#include "hwctables/listing/listing.h"

#include <fnmatch.h>
#include <linux/perf_event.h>

#include "common/base/text.h"
#include "common/base/vector.h"
#include "common/safe/descriptor/generic_event.h"
#include "hwctables/lookup/resolve.h"
#include "hwctables/study/study.h"

enum {
	MAX_NAME_WIDTH = 44
};

struct row {
	const char *topic;
	const char *pmu; // NULL unless the CPU is hybrid.
	const char *name;
	char *description;
	bool printed;
};

struct listing {
	const struct catalog *catalog;
	const char *pattern;
	bool (*opens)(const struct counter_entry *entry);
	VECTOR(struct row) rows;
};

static bool is_wanted(const struct listing *listing, const struct row *row)
{
	const char *pattern = listing->pattern;
	return !pattern || strcasestr(row->name, pattern) ||
	       fnmatch(pattern, row->name, FNM_CASEFOLD) == 0 ||
	       strcasecmp(row->topic, pattern) == 0;
}

// Takes over the row's description.
static void add_row(struct listing *listing, struct row row)
{
	if (is_wanted(listing, &row))
		vector_push(&listing->rows, row);
	else
		free(row.description);
}

static void add_generic_rows(struct listing *listing)
{
	static const char *const topics[] = {
		[PERF_TYPE_HARDWARE] = "generic hardware",
		[PERF_TYPE_SOFTWARE] = "generic software",
		[PERF_TYPE_HW_CACHE] = "generic cache",
	};
	for (const struct generic_alias *a = generic_aliases; a->name; a++) {
		if (!catalog_find(listing->catalog, 0, true, a->name))
			add_row(listing,
				(struct row){ .topic = "aliases",
					      .name = a->name,
					      .description = xasprintf(
						      "= %s", a->event) });
	}
	for (const struct generic_event *e = generic_events; e->name; e++) {
		if (!catalog_find(listing->catalog, 0, true, e->name))
			add_row(listing,
				(struct row){ .topic = topics[e->type],
					      .name = e->name,
					      .description = xstrdup(
						      e->description) });
	}
}

static char *describe(const struct item *item)
{
	if (item->kind == ITEM_ALIAS)
		return xasprintf("= %s", item->text);
	if (item->kind == ITEM_ABSENT)
		return xasprintf("not on this CPU: %s", item->description);
	static const char *const precisions[] = {
		[PRECISION_NONE] = "",
		[PRECISION_OFFERED] = " [precise]",
		[PRECISION_REQUIRED] = " [precise sampling only]",
	};
	return xasprintf(
		"%s%s%s%s%s%s", item->description, precisions[item->precision],
		item->counters ? " [counters " : "",
		item->counters ? item->counters : "", item->counters ? "]" : "",
		item->alone ? " [alone]" : "");
}

static void add_table_rows(struct listing *listing)
{
	const struct catalog *catalog = listing->catalog;
	struct catalog_walk walk = { 0 };
	for (const struct item *item; (item = catalog_next(catalog, &walk));) {
		if (!item_is_counter(item))
			continue;
		add_row(listing,
			(struct row){
				.topic = item->kind == ITEM_EVENT ? item->topic
								  : "aliases",
				.pmu = catalog->cpu.kind_count > 1
					       ? catalog->cpu.kinds[walk.kind]
							 .pmu
					       : NULL,
				.name = item->name,
				.description = describe(item) });
	}
}

static bool name_opens(const struct listing *listing, const char *name)
{
	struct resolved counter;
	struct problem problem;
	if (!listing->opens ||
	    !resolve_to_open(listing->catalog, name, &counter, &problem))
		return false;
	for (size_t i = 0; i < counter.count; i++) {
		counter.entries[i].min_time_ns = 10 * NS_PER_MS;
		if (!listing->opens(&counter.entries[i]))
			return false;
	}
	return true;
}

static bool same_topic(const struct row *a, const struct row *b)
{
	return a->pmu == b->pmu && strcasecmp(a->topic, b->topic) == 0;
}

static void print_topic(FILE *out, struct listing *listing,
			const struct row *first)
{
	int width = 0;
	vector_for_each(row, &listing->rows) {
		if (same_topic(row, first))
			width = MAX(width, MIN((int)strlen(row->name),
					       MAX_NAME_WIDTH));
	}
	AUTO_FREE char *heading =
		xasprintf("%s%s%s", first->topic, first->pmu ? ", on " : "",
			  first->pmu ? first->pmu : "");
	AUTO_FREE char *topic = text_printable(heading);
	fprintf(out, "%s:\n", topic);
	vector_for_each(row, &listing->rows) {
		if (!same_topic(row, first))
			continue;
		AUTO_FREE char *description = text_printable(row->description);
		fprintf(out, "  %c %-*s  %s\n",
			name_opens(listing, row->name) ? '*' : ' ', width,
			row->name, description);
		row->printed = true;
	}
}

static size_t print_rows(FILE *out, struct listing *listing)
{
	add_generic_rows(listing);
	add_table_rows(listing);
	vector_for_each(row, &listing->rows) {
		if (row->printed)
			continue;
		if (row != listing->rows.items)
			fputc('\n', out);
		print_topic(out, listing, row);
	}
	size_t count = listing->rows.count;
	vector_for_each(row, &listing->rows)
		free(row->description);
	vector_deinit(&listing->rows);
	return count;
}

size_t listing_print_events(FILE *out, struct catalog *catalog,
			    const char *pattern)
{
	struct listing listing = { .catalog = catalog, .pattern = pattern };
	return print_rows(out, &listing);
}

void listing_print_cpu(FILE *out, const struct catalog *catalog)
{
	fprintf(out, "CPU: %s\n", catalog_cpu(catalog));
	for (size_t i = 0; i + 1 < catalog->table_count; i++) {
		const struct table *table = &catalog->tables[i];
		AUTO_FREE char *line =
			xasprintf("%s (%s)", table->name, table->title);
		AUTO_FREE char *shown =
			text_printable(table->title[0] ? line : table->name);
		fprintf(out, "Table: %s\n", shown);
	}
	if (!catalog_knows_model(catalog))
		fputs("No table knows this CPU, so only generic counters have "
		      "names. To add its own:\n"
		      "    hwctable build --from VENDOR-FILES --install\n",
		      out);
}

void listing_print_counters(FILE *out, struct catalog *catalog,
			    bool (*opens)(const struct counter_entry *entry))
{
	listing_print_cpu(out, catalog);
	if (catalog->is_this_machine && !catalog->cpu.kinds[0].pmu[0])
		fputs("The kernel offers no PMU here, so only software events "
		      "can be counted.\n",
		      out);
	fprintf(out,
		"\nUsage: -h COUNTER[,RATE][,COUNTER[,RATE]]...   (up to %d "
		"counters)\n"
		"    COUNTER    NAME, rNNNN or PMU/TERMS/, then any of :u :k "
		"~ATTRIBUTE=VALUE\n"
		"    RATE       on, hi or lo (100, 1000 or 10 samples a "
		"second), or a period\n"
		"    ATTRIBUTE  user system precise",
		MAX_NAMED_COUNTERS);
	for (const struct event_field *field = catalog->layout->fields;
	     field->name; field++)
		fprintf(out, " %s", field->name);
	AUTO_FREE char *defaults =
		text_printable(catalog_default_counters(catalog));
	fprintf(out,
		"\nDefault set (-h auto): -h %s\n\nA * marks what opens on "
		"this machine.\n\n",
		defaults);
	struct listing listing = { .catalog = catalog, .opens = opens };
	print_rows(out, &listing);
}

static bool study_opens(const struct listing *listing,
			const struct study *study)
{
	for (size_t i = 0; i < formula_event_count(study->formula); i++) {
		if (!name_opens(listing, formula_event(study->formula, i)))
			return false;
	}
	return listing->opens;
}

struct error *
listing_print_studies(FILE *out, struct catalog *catalog,
		      bool (*opens)(const struct counter_entry *entry))
{
	AUTO(study_list_deinit) struct study_list studies = { 0 };
	struct error *err = study_list_add_canned(&studies, catalog, "all");
	if (err)
		return err;
	listing_print_cpu(out, catalog);
	if (opens)
		fputs("A * marks the studies whose events open on this "
		      "machine.\n",
		      out);
	fputc('\n', out);
	struct listing listing = { .catalog = catalog, .opens = opens };
	vector_for_each(study, &studies)
		study_explain(study, study_opens(&listing, study) ? "*" : " ",
			      out);

	struct catalog_walk walk = { 0 };
	for (const struct item *item; (item = catalog_next(catalog, &walk));) {
		if (item->kind != ITEM_GROUP || walk.kind > 0)
			continue;
		AUTO_FREE char *members = text_printable(item->text);
		fprintf(out, "\nThe name %s stands for %s.\n", item->name,
			members);
	}
	return NULL;
}
