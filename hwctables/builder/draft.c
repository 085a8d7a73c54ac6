#include "hwctables/builder/draft.h"

#include <inttypes.h>
#include <stdarg.h>

#include "common/safe/number.h"

void draft_deinit(struct draft *draft)
{
	vector_for_each(string, &draft->strings)
		free(*string);
	vector_deinit(&draft->strings);
	vector_deinit(&draft->events);
	vector_deinit(&draft->remarks);
}

const char *draft_format(struct draft *draft, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	vector_push(&draft->strings, text);
	return text;
}

void draft_skip(struct draft *draft, const char *name, const char *reason)
{
	vector_push(&draft->remarks,
		    draft_format(draft, "skipped %s: %s", name, reason));
}

void draft_warn_of_other_cpu(struct draft *draft, const char *path,
			     const char *cpu)
{
	vector_push(&draft->remarks,
		    draft_format(draft,
				 "warning: %s is for %s, so its events may "
				 "mean something else on %s",
				 path, cpu, draft->id));
}

// Picks a topic from an event's name, for the sources that give none.
static const char *guess_topic(const char *name)
{
	static const char *const topics[][8] = {
		{ "TLBs", "TLB", "WALK" },
		{ "branches", "BR_", "BRANCH", "BACLEARS" },
		{ "off the core", "OFFCORE", "OCR.", "BUS_" },
		{ "front end", "FRONTEND", "IDQ", "DSB", "ICACHE", "DECODE" },
		{ "caches", "CACHE", "L1", "L2", "L3", "LLC" },
		{ "memory", "MEM", "LD_", "LOAD", "STORE", "LDST" },
		{ "floating point", "FP_", "SIMD", "SVE_", "ASE_" },
		{ "pipeline", "UOP", "INST", "CYCLE", "CLK", "STALL",
		  "TOPDOWN" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
		for (const char *const *word = topics[i] + 1; *word; word++) {
			if (strcasestr(name, *word))
				return topics[i][0];
		}
	}
	return "other";
}

static const char *keep(struct draft *draft, const char *text)
{
	return text ? draft_format(draft, "%s", text) : NULL;
}

void draft_add(struct draft *draft, struct item event)
{
	event.pmu = keep(draft, event.pmu ? event.pmu : draft->pmu);
	if (!table_name_is_valid(event.name)) {
		draft_skip(draft, event.name, "-h could not spell its name");
		return;
	}
	vector_for_each(old, &draft->events) {
		if (strcasecmp(old->name, event.name) != 0 ||
		    (old->pmu && event.pmu && strcmp(old->pmu, event.pmu) != 0))
			continue;
		bool same = memcmp(old->config, event.config,
				   sizeof(event.config)) == 0;
		draft_skip(draft, event.name,
			   same ? "it is listed twice"
				: "an earlier event has its name");
		return;
	}
	event.name = keep(draft, event.name);
	event.description = keep(draft, event.description);
	event.counters = keep(draft, event.counters);
	event.topic = keep(draft,
			   event.topic ? event.topic : guess_topic(event.name));
	if (!event.period || event.period > INT32_MAX)
		event.period = DEFAULT_EVENT_PERIOD;
	vector_push(&draft->events, event);
}

char *model_of_id(const char *id)
{
	uint64_t midr;
	if (number_parse_prefixed(id, &midr))
		return xasprintf(MIDR_FORMAT,
				 midr & ~(unsigned long long)MIDR_VERSION_BITS);
	const char *end = id;
	for (int dashes = 0; *end && (dashes += *end == '-') < 3;)
		end++;
	return xstrndup(id, end - id);
}

static void write_quoted(const char *text, FILE *out)
{
	fputs(" \"", out);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
	}
	fputc('"', out);
}

// Writes an event's code as named fields (event=, umask=) if the layout has a
// field for every bit that is set, and else as one raw number.
static void write_config(const struct event_layout *layout,
			 const uint64_t *config, FILE *out)
{
	uint64_t covered = 0;
	for (const struct event_field *f = layout->fields; f->name; f++)
		covered |= f->word == 0 ? f->mask : 0;
	if (config[0] & ~covered)
		layout = &layout_raw;
	for (const struct event_field *f = layout->fields; f->name; f++) {
		uint64_t value = field_get(f, config);
		if (f->word == 0 && (value || f == layout->fields))
			fprintf(out, " %s=0x%" PRIx64, f->name, value);
	}
	for (int word = 1; word < CONFIG_WORDS; word++) {
		if (config[word])
			fprintf(out, " config%d=0x%" PRIx64, word,
				config[word]);
	}
}

static void write_event(const struct draft *draft, const struct item *event,
			FILE *out)
{
	fprintf(out, "event %s", event->name);
	write_config(draft->layout, event->config, out);
	fprintf(out, " period=%" PRIu64, event->period);
	if (event->precision)
		fputs(event->precision == PRECISION_REQUIRED ? " precise_only"
							     : " precise",
		      out);
	if (event->counters)
		fprintf(out, " counters=%s", event->counters);
	if (event->alone)
		fputs(" alone", out);
	if (event->description && event->description[0])
		write_quoted(event->description, out);
	fputc('\n', out);
}

static int compare_pmus(const struct item *a, const struct item *b)
{
	// Events of any core come before the first `pmu` line; large cores
	// next.
	if (!a->pmu || !b->pmu)
		return COMPARE(!b->pmu, !a->pmu);
	int order = COMPARE(strcmp(a->pmu, "cpu_core") != 0,
			    strcmp(b->pmu, "cpu_core") != 0);
	return order ? order : strcmp(a->pmu, b->pmu);
}

static int compare_events(const void *left, const void *right)
{
	const struct item *a = left, *b = right;
	int order = compare_pmus(a, b);
	if (!order)
		order = strcmp(a->topic, b->topic);
	return order ? order : strcmp(a->name, b->name);
}

void draft_write(const struct draft *draft, const char *source, FILE *out)
{
	AUTO_FREE char *model = model_of_id(draft->id);
	AUTO_FREE char *title = xasprintf("Built from %s", source);
	fprintf(out, "table %s\ntitle", model);
	write_quoted(title, out);
	fputs("\ncpu", out);
	write_quoted(draft->cpu_pattern ? draft->cpu_pattern : model, out);
	fprintf(out, "\nlayout %s\n", draft->layout->name);

	size_t count = draft->events.count, size = count * sizeof(struct item);
	AUTO_FREE struct item *events =
		xmemdup(draft->events.items, size, size);
	qsort(events, count, sizeof(*events), compare_events);
	for (size_t i = 0; i < count; i++) {
		const struct item *event = &events[i];
		bool new_pmu = i == 0 || compare_pmus(event - 1, event) != 0;
		if (new_pmu && event->pmu)
			fprintf(out, "\npmu %s\n", event->pmu);
		if (new_pmu || strcmp(event[-1].topic, event->topic) != 0) {
			fputs("\ntopic", out);
			write_quoted(event->topic, out);
			fputc('\n', out);
		}
		write_event(draft, event, out);
	}
}
