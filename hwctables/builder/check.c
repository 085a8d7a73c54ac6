#include "hwctables/builder/check.h"

#include <inttypes.h>
#include <stdarg.h>

#include "common/base/text.h"
#include "hwctables/lookup/resolve.h"
#include "hwctables/study/study.h"

// The bits of an x86 event code that a table must leave to the kernel: user
// mode, kernel mode, pin control, interrupt and enable.
#define X86_CONTROL_BITS 0x5b0000

struct checker {
	struct catalog *own; // The table alone.
	// The built-in tables of the same CPU, which this table extends once it
	// is installed. May be NULL.
	struct catalog *model;
	FILE *out;
	size_t mistakes;
};

static bool example_arm_cpu(const char *pattern, char id[MAX_CPU_ID])
{
	// Try the MIDR of each part that Arm itself designs, in the revisions
	// r0p0 and r1p0.
	for (unsigned long long i = 0; i < 0x200; i++) {
		snprintf(id, MAX_CPU_ID, MIDR_FORMAT,
			 0x410fd000 | (i & 0xff) << 4 | (i >> 8) << 20);
		if (cpu_pattern_matches(pattern, id))
			return true;
	}
	return false;
}

bool example_cpu(const char *pattern, char id[MAX_CPU_ID])
{
	if (cpu_id_normalize(pattern, id, MAX_CPU_ID))
		return true;
	if (layout_of_cpu(pattern) == &layout_arm)
		return example_arm_cpu(pattern, id);
	const char *family = strchr(pattern, '-');
	const char *model = family ? strchr(family + 1, '-') : NULL;
	for (unsigned number = 0; model && number <= 0xff; number++) {
		snprintf(id, MAX_CPU_ID, "%.*s-%X-0", (int)(model - pattern),
			 pattern, number);
		if (cpu_pattern_matches(pattern, id))
			return true;
	}
	return false;
}

PRINTF_LIKE(3, 4)
static void complain(struct checker *c, const struct item *item,
		     const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	AUTO_FREE char *line = item ? xasprintf("%s:%u: %s: %s", item->file,
						item->line, item->name, text)
				    : xstrdup(text);
	AUTO_FREE char *shown = text_printable(line);
	fprintf(c->out, "%s\n", shown);
	c->mistakes++;
}

static void check_encoding(struct checker *c, const struct item *event)
{
	const struct event_layout *layout = c->own->layout;
	uint64_t config = event->config[0];
	bool is_x86 = layout == &layout_intel || layout == &layout_amd;
	if (is_x86 && config & X86_CONTROL_BITS)
		complain(
			c, event,
			"bits 0x%" PRIx64
			" are the kernel's to set; choose modes with :u and :k",
			config & X86_CONTROL_BITS);
	if (layout == &layout_intel && !(config & 0xffff))
		complain(c, event, "event 0 with umask 0 counts nothing");
	if (layout == &layout_arm && config > 0xffff)
		complain(c, event, "an Arm event number has 16 bits");
	if (layout == &layout_amd && event->config[1])
		complain(c, event, "AMD's core events have no config1");
}

static void check_name(struct checker *c, const struct item *item,
		       const char *name)
{
	struct resolved counter;
	struct problem problem, unused;
	if (!resolve_counter(c->own, name, &counter, &problem) &&
	    !(c->model && resolve_counter(c->model, name, &counter, &unused)))
		complain(c, item, "%s", problem.text);
}

static void check_study(struct checker *c, size_t kind, const struct item *item)
{
	AUTO(study_list_deinit) struct study_list studies = { 0 };
	struct error *err = study_list_add_item(&studies, c->own, kind, item);
	if (err)
		complain(c, item, "%s", error_message(err));
	error_destroy(err);
	if (item->kind == ITEM_GROUP)
		return;
	vector_for_each(study, &studies) {
		for (size_t i = 0; i < formula_event_count(study->formula);
		     i++) {
			const char *name = formula_event(study->formula, i);
			if (!c->model ||
			    !catalog_find(c->model, 0, false, name))
				check_name(c, item, name);
		}
	}
}

static void check_items(struct checker *c, const char *name)
{
	struct catalog_walk walk = { 0 };
	for (const struct item *item; (item = catalog_next(c->own, &walk));) {
		if (walk.table > 0)
			continue;
		if (item->kind == ITEM_EVENT)
			check_encoding(c, item);
		else if (item->kind == ITEM_ALIAS)
			check_name(c, item, item->text);
		else if (item->kind != ITEM_ABSENT)
			check_study(c, walk.kind, item);
	}
	AUTO_FREE struct counter_list *list = XCNEW(struct counter_list);
	const char *defaults = catalog_default_counters(c->own);
	struct problem problem;
	if (!counter_list_add(list, c->own, defaults, &problem) &&
	    !(c->model && counter_list_add(list, c->model, defaults, &problem)))
		complain(c, NULL, "%s: default: %s", name, problem.text);
}

size_t check_table(const char *name, FILE *out)
{
	struct checker c = { .out = out };
	struct problem problem;
	if (!catalog_open_table(name, &c.own, &problem)) {
		complain(&c, NULL, "%s", problem.text);
		return c.mistakes;
	}
	const char *pattern = c.own->tables[0].cpu_pattern;
	char id[MAX_CPU_ID];
	if (!builtin_table_find(name) && (!pattern || example_cpu(pattern, id)))
		catalog_open(pattern ? id : NULL, &c.model, &problem);
	if (!c.own->tables[0].item_count)
		complain(&c, NULL, "%s: the table is empty", name);
	check_items(&c, name);
	catalog_close(c.own);
	catalog_close(c.model);
	return c.mistakes;
}
