#include "analyzer/query/breakdown.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "analyzer/query/expression.h"
#include "analyzer/query/time_cuts.h"
#include "common/safe/suggest.h"

// The text of an expression that rounds `x` up to a power of ten.
#define DECADE(x)                                                        \
	x "<=1?1:" x "<=10?10:" x "<=100?100:" x "<=1000?1000:" x        \
	  "<=10000?10000:" x "<=100000?100000:" x "<=1000000?1000000:" x \
	  "<=10000000?10000000:" x "<=100000000?100000000:" x            \
	  "<=1000000000?1000000000:" x "<=10000000000?10000000000:" x    \
	  "<=100000000000?100000000000:0x7fffffffffffffff"

enum key_kind {
	KEY_NUMBER,
	KEY_THREAD,
	KEY_PROCESS,
	KEY_LABEL,
};

static const struct built_in {
	struct index_object object;
	enum key_kind kind;
	const char *prefix, *suffix; // In a label, around the key.
} built_ins[] = {
	{ { "Threads", "THRID" }, KEY_THREAD, "", "" },
	{ { "CPUs", "CPUID" }, KEY_NUMBER, "CPU ", "" },
	{ { "Samples", "SAMPLE" }, KEY_NUMBER, "Sample ", "" },
	{ { "Seconds", "TSTAMP/1000000000" },
	  KEY_NUMBER,
	  "Second of execution ",
	  "" },
	{ { "Processes", "PROCESS" }, KEY_PROCESS, "", "" },
	{ { "Experiment_IDs", "EXPID" }, KEY_NUMBER, "Experiment ", "" },
	{ { "Ranks", "RANK" }, KEY_NUMBER, "Rank ", "" },
	{ { "Labels", "LABEL" }, KEY_LABEL, "", "" },
	{ { "Datasize", DECADE("EVT_SIZE") }, KEY_NUMBER, "Up to ", " bytes" },
	{ { "Duration", DECADE("EVT_TIME") }, KEY_NUMBER, "Up to ", " ns" },
};

struct tally {
	struct query *query;
	const struct index_object *object;
	const struct built_in *built_in; // NULL for one of the user's.
	struct expression *expression;
	struct breakdown *breakdown;
	struct index_map rows_by_key;
	// The rows for events that have no key: [0] is <unsampled>, and [1] is
	// <unknown>, for samples.
	uint32_t keyless_rows[2];
};

const struct index_object *query_index_object(const struct query *query,
					      size_t index)
{
	if (index < ARRAY_SIZE(built_ins))
		return &built_ins[index].object;
	index -= ARRAY_SIZE(built_ins);
	return index < query->index_objects.count
		       ? &query->index_objects.items[index]
		       : NULL;
}

// Returns the index of the object with that name, or the number of objects if
// there is none.
static size_t find_index_object(const struct query *query, const char *name,
				struct suggestion *suggestion)
{
	size_t i = 0;
	for (const struct index_object *object;
	     (object = query_index_object(query, i)) &&
	     strcasecmp(object->name, name) != 0;
	     i++)
		suggestion_offer(suggestion, object->name);
	return i;
}

struct error *query_define_index_object(struct query *query, const char *name,
					const char *expression)
{
	bool is_word = isalpha((unsigned char)name[0]);
	for (const char *at = name; *at; at++)
		is_word &= isalnum((unsigned char)*at) || *at == '_';
	if (!is_word)
		return error_usage("'%s' cannot name an index object; use a "
				   "letter, then letters, digits or '_'",
				   name);
	struct suggestion unused = { .typed = name };
	if (property_find(name) ||
	    query_index_object(query, find_index_object(query, name, &unused)))
		return error_usage("the name '%s' is taken; choose another",
				   name);

	struct expression *parsed;
	struct error *err = expression_parse(expression, query, &parsed);
	if (err)
		return err;
	expression_destroy(parsed);
	vector_push(
		&query->index_objects,
		(struct index_object){ xstrdup(name), xstrdup(expression) });
	return NULL;
}

static enum key_kind kind_of(const struct tally *tally)
{
	return tally->built_in ? tally->built_in->kind : KEY_NUMBER;
}

static char *label_of(const struct tally *tally, int64_t key)
{
	const struct profile *profile = tally->query->profile;
	switch (kind_of(tally)) {
	case KEY_THREAD:
		return xasprintf("Process %u, Thread %u",
				 profile->threads.items[key].process + 1,
				 profile->threads.items[key].number);
	case KEY_PROCESS:
		return xasprintf("Process %" PRId64 ", PID %u", key + 1,
				 profile->processes.items[key].pid);
	case KEY_LABEL:
		return xstrdup(key ? profile->labels.strings.items[key - 1]
				   : "<no label>");
	default:
		break;
	}
	if (!tally->built_in)
		return xasprintf("%s %" PRId64, tally->object->name, key);
	return xasprintf("%s%" PRId64 "%s", tally->built_in->prefix, key,
			 tally->built_in->suffix);
}

// Threads of different processes have the same numbers, so the key of a thread
// or a process is its index in the profile.
static struct value key_of(const struct tally *tally, const struct event *event)
{
	enum key_kind kind = kind_of(tally);
	if (kind != KEY_THREAD && kind != KEY_PROCESS)
		return expression_evaluate(tally->expression, tally->query,
					   event);
	uint32_t index = kind == KEY_THREAD ? event->thread : event->process;
	return index == INDEX_NONE ? UNKNOWN_VALUE : known_value(index);
}

static void add_event(void *context, const struct event *event)
{
	struct tally *tally = context;
	struct breakdown *breakdown = tally->breakdown;
	size_t slots = tally->query->profile->slot_count;
	struct value key = key_of(tally, event);
	bool is_sample = event->thread != INDEX_NONE;

	uint32_t row = breakdown->rows.count;
	if (key.known)
		row = index_map_intern(&tally->rows_by_key, key.number, row);
	else if (tally->keyless_rows[is_sample] == INDEX_NONE)
		tally->keyless_rows[is_sample] = row;
	else
		row = tally->keyless_rows[is_sample];
	if (row == breakdown->rows.count) {
		struct breakdown_row added = {
			.label = key.known ? label_of(tally, key.number)
					   : xstrdup(is_sample ? "<unknown>"
							       : "<unsampled>"),
			.has_key = key.known,
			.key = key.number,
			.amounts = xcalloc(slots, sizeof(struct amount)),
		};
		vector_push(&breakdown->rows, added);
	}
	amounts_add(breakdown->rows.items[row].amounts, event->amounts, slots);
	amounts_add(breakdown->total, event->amounts, slots);
}

// Rows go by key, and those without one come last. Threads go by their labels,
// which puts them in order of process and then of number.
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct breakdown_row *a = left, *b = right;
	const struct tally *tally = context;
	if (!a->has_key || !b->has_key)
		return a->has_key == b->has_key ? strcmp(a->label, b->label)
						: b->has_key - a->has_key;
	if (kind_of(tally) == KEY_THREAD)
		return strverscmp(a->label, b->label);
	return COMPARE(a->key, b->key);
}

struct error *query_breakdown(struct query *query, const char *name,
			      struct breakdown *ret)
{
	struct suggestion suggestion = { .typed = name };
	size_t index = find_index_object(query, name, &suggestion);
	struct tally tally = {
		.query = query,
		.object = query_index_object(query, index),
		.built_in = index < ARRAY_SIZE(built_ins) ? &built_ins[index]
							  : NULL,
		.breakdown = ret,
		.keyless_rows = { INDEX_NONE, INDEX_NONE },
	};
	if (!tally.object && suggestion.best)
		return error_usage("there is no index object '%s'; did you "
				   "mean '%s'?",
				   name, suggestion.best);
	if (!tally.object)
		return error_usage("there is no index object '%s'; "
				   "-indxobj_list lists them",
				   name);
	struct error *err = expression_parse(tally.object->expression, query,
					     &tally.expression);
	if (err)
		return err;

	*ret = (struct breakdown){ .total = xcalloc(query->profile->slot_count,
						    sizeof(struct amount)) };
	AUTO(time_cuts_deinit) struct time_cuts cuts = { 0 };
	time_cuts_add_expression(&cuts, query, tally.expression);
	query_each_piece(query, &cuts, add_event, &tally);
	if (ret->rows.count)
		qsort_r(ret->rows.items, ret->rows.count,
			sizeof(*ret->rows.items), compare_rows, &tally);
	index_map_deinit(&tally.rows_by_key);
	expression_destroy(tally.expression);
	return NULL;
}

void breakdown_deinit(struct breakdown *breakdown)
{
	vector_for_each(row, &breakdown->rows) {
		free(row->label);
		free(row->amounts);
	}
	vector_deinit(&breakdown->rows);
	free(TAKE(breakdown->total));
}
