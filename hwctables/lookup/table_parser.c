// Reads a table's text: a statement a line, of words and "quoted" strings.
#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/safe/affix.h"
#include "common/safe/pattern.h"
#include "common/safe/suggest.h"
#include "hwctables/lookup/table.h"

// Text that is copied from a web page often has these in place of blanks.
#define NO_BREAK_SPACE "\xc2\xa0"
#define BLANKS " \t"

enum {
	MAX_WORDS = 24,
	MAX_TABLE_SIZE = 16 << 20,
};

struct table_text {
	struct table_text *next;
	char bytes[]; // The file's name, a NUL, then its text.
};

struct parser {
	struct table *table;
	struct problem *problem;
	// This text is a base that another table builds on, so its heading is
	// ignored.
	bool is_base;
	bool heading_only;
	const char *file;
	unsigned line;
	const char *pmu;
	const char *topic;
	char *words[MAX_WORDS];
	bool quoted[MAX_WORDS];
	size_t word_count;
};

static bool parse_text(struct parser *p, const char *file, const char *text,
		       size_t size);

// Removes the quotes and escapes in place. Returns what follows, or NULL.
static char *unquote(char *word)
{
	char *out = word, *in = word + 1;
	for (; *in != '"'; in++) {
		if (*in == '\\' && (in[1] == '"' || in[1] == '\\'))
			in++;
		if (!*in)
			return NULL;
		*out++ = *in;
	}
	*out = '\0';
	return in + 1;
}

static bool split_words(struct parser *p, char *line)
{
	for (p->word_count = 0;; p->word_count++) {
		line += strspn(line, BLANKS);
		if (!*line || *line == '#')
			return true;
		if (p->word_count == MAX_WORDS)
			return problem_set(p->problem,
					   "too many words; put a description "
					   "in double quotes");
		p->words[p->word_count] = line;
		p->quoted[p->word_count] = *line == '"';
		if (*line == '"') {
			line = unquote(line);
			if (!line)
				return problem_set(
					p->problem,
					"the closing quote is missing");
		} else {
			line += strcspn(line, BLANKS);
			if (*line)
				*line++ = '\0';
		}
	}
}

// The item that `item` repeats or overrides.
static struct item *find_same(const struct parser *p, const struct item *item)
{
	for (size_t i = 0; i < p->table->item_count; i++) {
		struct item *old = &p->table->items[i];
		if (item_is_counter(old) == item_is_counter(item) &&
		    strcasecmp(old->name, item->name) == 0 &&
		    (!old->pmu || !item->pmu ||
		     strcasecmp(old->pmu, item->pmu) == 0))
			return old;
	}
	return NULL;
}

static struct item new_item(const struct parser *p, enum item_kind kind)
{
	return (struct item){ .kind = kind,
			      .name = p->words[1],
			      .pmu = p->pmu,
			      .description = "",
			      .file = p->file,
			      .line = p->line,
			      .topic = p->topic,
			      .period = DEFAULT_EVENT_PERIOD };
}

static bool add_item(struct parser *p, const struct item *item)
{
	struct table *table = p->table;
	if (!table_name_is_valid(item->name))
		return problem_set(
			p->problem,
			"'%s' cannot be a name: start with a letter or digit, "
			"and leave out blanks and , / ~ { }",
			item->name);
	struct item *old = find_same(p, item);
	if (old && old->file == item->file)
		return problem_set(p->problem,
				   "duplicate '%s', first on line %u",
				   item->name, old->line);
	if (old) {
		*old = *item;
		return true;
	}
	if (table->item_count == table->item_capacity) {
		size_t capacity = 2 * table->item_capacity + 128;
		struct item *items =
			reallocarray(table->items, capacity, sizeof(*items));
		if (!items)
			return problem_set(p->problem, "out of memory");
		table->items = items;
		table->item_capacity = capacity;
	}
	table->items[table->item_count++] = *item;
	return true;
}

// `*set` gathers the bits of `config` that the line has given.
static bool parse_event_term(struct parser *p, char *term, struct item *event,
			     uint64_t *set)
{
	if (strncasecmp(term, "counters=", strlen("counters=")) == 0) {
		event->counters = strchr(term, '=') + 1;
		return true;
	}
	bool bare = !strchr(term, '=');
	uint64_t value;
	if (!parse_term(term, &value, p->problem))
		return false;
	if (strcasecmp(term, "period") == 0 && !bare) {
		event->period = value;
		return (value > 0 && value <= INT32_MAX) ||
		       problem_set(p->problem, "a period is from 1 to %d",
				   INT32_MAX);
	}
	if (strcasecmp(term, "precise") == 0) {
		event->precision = value ? PRECISION_OFFERED : PRECISION_NONE;
	} else if (strcasecmp(term, "precise_only") == 0) {
		event->precision = value ? PRECISION_REQUIRED : PRECISION_NONE;
	} else if (strcasecmp(term, "alone") == 0) {
		event->alone = value;
	} else {
		if (!layout_set(p->table->layout, term, value, event->config,
				p->problem))
			return false;
		const struct event_field *field =
			layout_field(p->table->layout, term);
		if (bare && __builtin_popcountll(field->mask) > 1)
			return problem_set(p->problem,
					   "write %s=VALUE, without blanks",
					   term);
		if (set[field->word] & field->mask)
			return problem_set(
				p->problem,
				"'%s' sets bits that are set already", term);
		set[field->word] |= field->mask;
	}
	return true;
}

static bool parse_event(struct parser *p)
{
	struct item event = new_item(p, ITEM_EVENT);
	uint64_t set[CONFIG_WORDS] = { 0 };
	for (size_t i = 2; i < p->word_count; i++) {
		if (p->quoted[i] && i + 1 < p->word_count)
			return problem_set(p->problem,
					   "%s: '%s' follows the description, "
					   "which must come last",
					   event.name, p->words[i + 1]);
		if (p->quoted[i])
			event.description = p->words[i];
		else if (!parse_event_term(p, p->words[i], &event, set))
			return problem_wrap(p->problem, "%s", event.name);
	}
	if (!(set[0] & 1))
		return problem_set(p->problem, "%s has no event=CODE",
				   event.name);
	return add_item(p, &event);
}

static bool add_text_item(struct parser *p, enum item_kind kind)
{
	struct item item = new_item(p, kind);
	item.text = p->words[2];
	if (p->word_count > 3 || kind == ITEM_ABSENT)
		item.description = p->words[p->word_count - 1];
	return add_item(p, &item);
}

static bool parse_alias(struct parser *p)
{
	return add_text_item(p, ITEM_ALIAS);
}

static bool parse_absent(struct parser *p)
{
	return add_text_item(p, ITEM_ABSENT);
}

static bool parse_define(struct parser *p)
{
	return add_text_item(p, ITEM_DEFINE);
}

static bool parse_group(struct parser *p)
{
	return add_text_item(p, ITEM_GROUP);
}

// A threshold such as "> 0.2" has been split into two words. Joins them again
// by putting back the blank between them.
static const char *take_threshold(struct parser *p, size_t *index)
{
	char *sign = p->words[*index], *end = sign + strspn(sign, "<>=");
	if (!*end && *index + 1 < p->word_count && !p->quoted[*index + 1]) {
		*end = ' ';
		++*index;
	}
	return sign;
}

static bool parse_study(struct parser *p)
{
	struct item study = new_item(p, ITEM_STUDY);
	study.text = p->words[2];
	for (size_t i = 3; i < p->word_count; i++) {
		if (p->quoted[i])
			study.description = p->words[i];
		else if (strchr("<>", p->words[i][0]) && !study.threshold)
			study.threshold = take_threshold(p, &i);
		else
			return problem_set(
				p->problem,
				"'%s' is not a threshold such as >=0.2; "
				"formulas and explanations go in double quotes",
				p->words[i]);
	}
	return add_item(p, &study);
}

static bool parse_drop(struct parser *p)
{
	struct item as_event = new_item(p, ITEM_EVENT);
	struct item as_study = new_item(p, ITEM_STUDY);
	struct item *old = find_same(p, &as_event);
	if (!old)
		old = find_same(p, &as_study);
	if (!old)
		return problem_set(p->problem, "there is no '%s' to drop",
				   p->words[1]);
	const struct item *end = p->table->items + --p->table->item_count;
	memmove(old, old + 1, (end - old) * sizeof(*old));
	return true;
}

static bool parse_base(struct parser *p)
{
	const struct builtin_table *base = builtin_table_find(p->words[1]);
	if (!base)
		return problem_set(p->problem,
				   "no built-in table is called '%s'; "
				   "'hwctable cpus' lists them",
				   p->words[1]);
	struct parser inner = { .table = p->table,
				.problem = p->problem,
				.is_base = true,
				.pmu = p->pmu };
	return parse_text(&inner, base->name, base->text, strlen(base->text));
}

static bool parse_name(struct parser *p)
{
	if (!p->is_base)
		p->table->name = p->words[1];
	return true;
}

static bool parse_title(struct parser *p)
{
	if (!p->is_base)
		p->table->title = p->words[1];
	return true;
}

static bool parse_cpu(struct parser *p)
{
	if (p->is_base)
		return true;
	if (p->table->cpu_pattern)
		return problem_set(p->problem,
				   "a second 'cpu'; join the patterns with |");
	p->table->cpu_pattern = p->words[1];
	if (p->heading_only)
		return true;
	regex_t regex;
	struct pattern_fault fault;
	if (!pattern_compile(p->words[1], REG_NOSUB, &regex, &fault))
		return problem_set(p->problem,
				   "bad regular expression '%.200s': %s",
				   p->words[1], fault.reason);
	regfree(&regex);
	if (p->table->layout == &layout_raw)
		p->table->layout = layout_of_cpu(p->words[1]);
	return true;
}

static bool parse_layout(struct parser *p)
{
	const struct event_layout *layout = layout_find(p->words[1]);
	if (!layout)
		return problem_set(
			p->problem,
			"the layout is intel, amd, arm or raw, not '%s'",
			p->words[1]);
	p->table->layout = layout;
	return true;
}

static bool parse_pmu(struct parser *p)
{
	p->pmu = p->words[1];
	return true;
}

static bool parse_topic(struct parser *p)
{
	p->topic = p->words[1];
	return true;
}

static bool parse_default(struct parser *p)
{
	p->table->default_counters = p->words[1];
	return true;
}

static const struct statement {
	const char *keyword;
	const char *arguments;
	size_t min_words, max_words;
	bool (*parse)(struct parser *p);
	bool in_heading;
} statements[] = {
	{ "event", "NAME event=CODE [FIELD=VALUE]... [\"DESCRIPTION\"]", 3,
	  MAX_WORDS, parse_event, false },
	{ "table", "NAME", 2, 2, parse_name, true },
	{ "title", "\"TITLE\"", 2, 2, parse_title, true },
	{ "cpu", "PATTERN", 2, 2, parse_cpu, true },
	{ "layout", "intel|amd|arm|raw", 2, 2, parse_layout, false },
	{ "base", "TABLE", 2, 2, parse_base, false },
	{ "pmu", "PMU", 2, 2, parse_pmu, false },
	{ "topic", "\"TOPIC\"", 2, 2, parse_topic, false },
	{ "default", "COUNTER,COUNTER...", 2, 2, parse_default, false },
	{ "alias", "NAME EVENT", 3, 3, parse_alias, false },
	{ "absent", "NAME \"REASON\"", 3, 3, parse_absent, false },
	{ "drop", "NAME", 2, 2, parse_drop, false },
	{ "define", "NAME \"FORMULA\"", 3, 3, parse_define, false },
	{ "study", "NAME \"FORMULA\" [THRESHOLD] [\"EXPLANATION\"]", 3, 6,
	  parse_study, false },
	{ "group", "NAME STUDY,STUDY... [\"EXPLANATION\"]", 3, 4, parse_group,
	  false },
};

static const struct statement *find_statement(struct parser *p)
{
	for (size_t i = 0; i < ARRAY_SIZE(statements); i++) {
		if (strcasecmp(statements[i].keyword, p->words[0]) == 0)
			return &statements[i];
	}
	struct suggestion nearest = { .typed = p->words[0] };
	for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
		suggestion_offer(&nearest, statements[i].keyword);
	if (nearest.best)
		problem_set(p->problem,
			    "unknown keyword '%s'; did you mean '%s'?",
			    p->words[0], nearest.best);
	else
		problem_set(p->problem,
			    "unknown keyword '%.40s'; a comment starts with #",
			    p->words[0]);
	return NULL;
}

static bool parse_lines(struct parser *p, char *next)
{
	for (p->line = 1; *next; p->line++) {
		char *line = next, *end = line + strcspn(line, "\r\n");
		next = end + (*end != '\0') +
		       (end[0] == '\r' && end[1] == '\n');
		*end = '\0';
		if (!split_words(p, line))
			return false;
		if (p->word_count == 0)
			continue;
		const struct statement *statement = find_statement(p);
		if (!statement)
			return false;
		if (p->heading_only && !statement->in_heading)
			return true;
		if (p->word_count < statement->min_words ||
		    p->word_count > statement->max_words)
			return problem_set(p->problem, "expected: %s %s",
					   statement->keyword,
					   statement->arguments);
		if (!statement->parse(p))
			return false;
	}
	return true;
}

static bool parse_text(struct parser *p, const char *file, const char *text,
		       size_t size)
{
	if (memchr(text, '\0', size))
		return problem_set(
			p->problem,
			"%s: holds NUL bytes; save the table as UTF-8 text",
			file);
	size_t name_size = strlen(file) + 1;
	struct table_text *copy = malloc(sizeof(*copy) + name_size + size + 1);
	if (!copy)
		return problem_set(p->problem, "%s: out of memory", file);
	copy->next = p->table->texts;
	p->table->texts = copy;
	char *start = mempcpy(copy->bytes, file, name_size);
	*(char *)mempcpy(start, text, size) = '\0';
	start += byte_order_mark_length(start);

	for (char *at = start; (at = strstr(at, NO_BREAK_SPACE));)
		memset(at, ' ', strlen(NO_BREAK_SPACE));

	p->file = copy->bytes;
	p->topic = "other";
	if (!p->is_base)
		p->table->name = p->file;
	return parse_lines(p, start) ||
	       problem_wrap(p->problem, "%s:%u", file, p->line);
}

static struct parser start_table(struct table *table, struct problem *problem)
{
	*table = (struct table){ .title = "", .layout = &layout_raw };
	return (struct parser){ .table = table, .problem = problem };
}

bool table_parse(const char *file, const char *text, size_t size,
		 struct table *ret, struct problem *problem)
{
	struct parser p = start_table(ret, problem);
	return parse_text(&p, file, text, size);
}

bool table_load_builtin(const struct builtin_table *builtin, struct table *ret,
			struct problem *problem)
{
	return table_parse(builtin->name, builtin->text, strlen(builtin->text),
			   ret, problem);
}

bool table_peek_builtin(const struct builtin_table *builtin, struct table *ret,
			struct problem *problem)
{
	struct parser p = start_table(ret, problem);
	p.heading_only = true;
	return parse_text(&p, builtin->name, builtin->text,
			  strlen(builtin->text));
}

bool table_read(const char *path, struct table *ret, struct problem *problem)
{
	start_table(ret, problem);
	FILE *file = fopen(path, "re");
	if (!file)
		return problem_set(problem, "%s: %s", path, strerror(errno));
	// Allocating the maximum is cheap, since the pages that the file does
	// not fill are never touched.
	char *text = malloc(MAX_TABLE_SIZE);
	size_t size = text ? fread(text, 1, MAX_TABLE_SIZE, file) : 0;
	bool sound;
	if (!text || ferror(file))
		sound = problem_set(problem, "%s: %s", path, strerror(errno));
	else if (size == MAX_TABLE_SIZE)
		sound = problem_set(problem, "%s: too large for a table", path);
	else
		sound = table_parse(path, text, size, ret, problem);
	free(text);
	fclose(file);
	return sound;
}

void table_deinit(struct table *table)
{
	for (struct table_text *next; table->texts; table->texts = next) {
		next = table->texts->next;
		free(table->texts);
	}
	free(table->items);
	*table = (struct table){ 0 };
}
