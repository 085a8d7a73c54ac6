// The grammar of -h: counters, each with an optional rate.
#include "hwctables/lookup/counters.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/safe/number.h"
#include "hwctables/lookup/resolve.h"

#define BLANKS " \t\n"
#define RATE_ON_NS (10 * NS_PER_MS)

enum {
	// The clock's default period. With the clock at this period, the rate
	// `auto` equals the rate `on`.
	DEFAULT_CLOCK_US = 4000,
	// A little longer than any valid name, so that a name that is too long
	// can be told from one that just fits.
	PIECE_SIZE = MAX_COUNTER_NAME + 2,
};

// A rate is given either as a time between samples or as a count of events. The
// other field is zero.
struct rate {
	uint64_t min_time_ns;
	uint64_t period;
};

// Copies the text up to the next comma or blank. False at the end.
static bool next_piece(const char **text, char ret[PIECE_SIZE])
{
	const char *start = *text + strspn(*text, BLANKS);
	if (!*start)
		return false;
	const char *end = start + pmu_form_length(start);
	end += strcspn(end, "," BLANKS);
	snprintf(ret, PIECE_SIZE, "%.*s", (int)MIN(end - start, PIECE_SIZE),
		 start);
	end += strspn(end, BLANKS);
	*text = end + (*end == ',');
	return true;
}

static bool parse_rate_word(const struct counter_list *list, const char *word,
			    struct rate *ret)
{
	static const struct {
		const char *word;
		uint64_t ms;
	} words[] = { { "on", 10 }, { "hi", 1 },   { "high", 1 },
		      { "h", 1 },   { "lo", 100 }, { "low", 100 } };
	if (!word[0] || strcasecmp(word, "auto") == 0) {
		uint32_t us = list->clock_period_us;
		*ret = (struct rate){ .min_time_ns =
					      us && us != DEFAULT_CLOCK_US
						      ? us * NS_PER_US
						      : RATE_ON_NS };
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(words[i].word, word) == 0) {
			*ret = (struct rate){ .min_time_ns =
						      words[i].ms * NS_PER_MS };
			return true;
		}
	}
	return false;
}

// If the piece after a counter's name is a rate, reads it and moves past it.
// Otherwise leaves it, as the next counter's name.
static bool take_rate(const struct counter_list *list, const char **text,
		      struct rate *rate, struct problem *problem)
{
	char piece[PIECE_SIZE];
	const char *rest = *text;
	if (!next_piece(&rest, piece))
		return true;
	if (piece[0] && !parse_rate_word(list, piece, rate)) {
		if (!isdigit((unsigned char)piece[piece[0] == '-']) ||
		    strpbrk(piece, "~:"))
			return true;
		*rate = (struct rate){ 0 };
		if (!number_parse_prefixed(piece, &rate->period) ||
		    !rate->period || rate->period > INT32_MAX)
			return problem_set(problem,
					   "'%s' is not a rate; use on, hi, "
					   "lo, or a period from 1 to %d",
					   piece, INT32_MAX);
	}
	*text = rest;
	return true;
}

// A rate given as a time scales the event's default period. The result is made
// odd, since an odd period is less likely to hit the same instruction of a loop
// every time.
static void apply_rate(struct counter_entry *entry, struct rate rate)
{
	entry->min_time_ns = rate.min_time_ns;
	if (rate.period)
		entry->period = rate.period;
	else if (rate.min_time_ns != RATE_ON_NS)
		entry->period =
			MIN(entry->period * (rate.min_time_ns / NS_PER_US) /
				    (RATE_ON_NS / NS_PER_US),
			    INT32_MAX) |
			1;
}

static bool check_register(const struct counter_list *list,
			   const struct counter_entry *entry,
			   struct problem *problem)
{
	for (size_t i = 0; entry->reg >= 0 && i < list->entry_count; i++) {
		const struct counter_entry *other = &list->entries[i];
		if (other->reg == entry->reg &&
		    strcasecmp(other->name, entry->name) != 0)
			return problem_set(
				problem, "%s and %s both ask for register %d",
				other->name, entry->name, entry->reg);
	}
	return true;
}

// Returns the index for a counter's entries. A name that was given before
// replaces its earlier entries, unless repeats are kept; any other goes at the
// end.
static size_t find_place(const struct counter_list *list, const char *name)
{
	size_t at = list->keep_repeats ? list->entry_count : 0;
	while (at < list->entry_count &&
	       strcasecmp(list->entries[at].name, name) != 0)
		at++;
	return at;
}

static bool add_resolved(struct counter_list *list,
			 const struct resolved *counter, struct rate rate,
			 struct problem *problem)
{
	const struct counter_entry *first = &counter->entries[0];
	size_t at = find_place(list, first->name);
	uint32_t tag = list->tag_count;
	if (at < list->entry_count) {
		const struct counter_entry *old = &list->entries[at];
		if (old->type != first->type || old->config != first->config ||
		    strcasecmp(old->int_name, first->int_name) != 0)
			return problem_set(
				problem,
				"two different counters are named '%s'",
				first->name);
		tag = old->tag;
	} else if (tag == (list->has_studies ? MAX_COUNTERS
					     : MAX_NAMED_COUNTERS) ||
		   at + counter->count > MAX_COUNTER_ENTRIES) {
		return problem_set(
			problem,
			"too many counters: '%s' is beyond the limit of %u",
			first->name, tag);
	} else {
		list->tag_count++;
		list->entry_count += counter->count;
	}
	if (counter->fixed_period && !rate.period)
		rate = (struct rate){ .period = first->period };
	for (size_t i = 0; i < counter->count; i++) {
		list->entries[at + i] = counter->entries[i];
		list->entries[at + i].tag = tag;
		apply_rate(&list->entries[at + i], rate);
	}
	list->fixed_modes |= (uint64_t)counter->fixed_modes << tag;
	return true;
}

// Adds the counter in `piece`, whose rate may start `*text`.
static bool add_counter(struct counter_list *list,
			const struct catalog *catalog, const char *piece,
			const char **text, struct rate rate,
			struct problem *problem)
{
	if (piece[0] == '+')
		return problem_set(problem,
				   "%s: erprof does not record data addresses; "
				   "leave out the '+'",
				   piece);
	struct resolved counter;
	return resolve_to_open(catalog, piece + (piece[0] == '-'), &counter,
			       problem) &&
	       take_rate(list, text, &rate, problem) &&
	       check_register(list, &counter.entries[0], problem) &&
	       add_resolved(list, &counter, rate, problem);
}

static bool add_defaults(struct counter_list *list,
			 const struct catalog *catalog, struct rate rate,
			 struct problem *problem)
{
	list->is_default = list->tag_count == 0;
	const char *text = catalog_default_counters(catalog);
	for (char piece[PIECE_SIZE]; next_piece(&text, piece);) {
		if (piece[0] &&
		    !add_counter(list, catalog, piece, &text, rate, problem))
			return problem_wrap(problem,
					    "the table's default counters");
	}
	return true;
}

bool counter_list_add(struct counter_list *list, struct catalog *catalog,
		      const char *argument, struct problem *problem)
{
	if (!argument[strspn(argument, "," BLANKS)])
		return problem_set(
			problem,
			"no counter is named; 'collect -h' lists them");
	struct rate automatic, rate;
	parse_rate_word(list, "auto", &automatic);
	char piece[PIECE_SIZE];
	for (bool first = true; next_piece(&argument, piece); first = false) {
		if (!piece[0])
			continue;
		if (first && strcasecmp(piece, "off") == 0) {
			list->entry_count = list->tag_count = 0;
			list->fixed_modes = 0;
			list->is_default = false;
		} else if (!parse_rate_word(list, piece, &rate)) {
			list->is_default = false;
			if (!add_counter(list, catalog, piece, &argument,
					 automatic, problem))
				return false;
		} else if (!first) {
			return problem_set(problem,
					   "the rate '%s' follows no counter",
					   piece);
		} else if (!add_defaults(list, catalog, rate, problem)) {
			return false;
		}
	}
	return true;
}

void counter_list_to_descriptor(const struct counter_list *list,
				struct descriptor *descriptor)
{
	memcpy(descriptor->counters, list->entries,
	       list->entry_count * sizeof(list->entries[0]));
	descriptor->counter_count = list->entry_count;
	descriptor->default_counters = list->is_default;
}
