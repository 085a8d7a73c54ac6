// hwctables/lookup/table.h: one counter table. doc/reference/tables.md gives
// the text format.
#ifndef ERPROF_TABLE_H
#define ERPROF_TABLE_H

#include <stddef.h>

#include "hwctables/lookup/layout.h"

#define TABLE_SUFFIX ".table"

enum {
	DEFAULT_EVENT_PERIOD = 100003,
	MAX_TABLE_NAME = 200, // Of an event, an alias or a study.
};

// Events, aliases and absences share one space of names; the rest share
// another.
enum item_kind {
	ITEM_EVENT,
	ITEM_ALIAS, // `text` is an event's name.
	ITEM_ABSENT, // `description` says why this model cannot count it.
	ITEM_STUDY, // `text` is a formula.
	ITEM_DEFINE, // `text` is part of a formula.
	ITEM_GROUP, // `text` lists studies, with commas.
};

enum precision {
	PRECISION_NONE,
	PRECISION_OFFERED,
	PRECISION_REQUIRED,
};

struct item {
	enum item_kind kind;
	const char *name;
	const char *pmu; // The kind of core that has it; NULL for any.
	const char *description;
	const char *text;
	const char *threshold; // Of a study, as in ">=0.2"; NULL for none.
	const char *file;
	unsigned line;

	// Of an event.
	const char *topic;
	uint64_t config[CONFIG_WORDS];
	uint64_t period; // Suits 100 samples a second, to begin with.
	enum precision precision;
	const char *counters; // Those that can count it; NULL for any.
	bool alone; // Excludes other events from the general counters.
};

struct table {
	const char *name;
	const char *title;
	const char *cpu_pattern; // NULL for every CPU.
	const struct event_layout *layout;
	const char *default_counters; // As for -h; may be NULL.
	struct item *items;
	size_t item_count, item_capacity;
	struct table_text *texts; // What the strings point into.
};

struct builtin_table {
	const char *name;
	const char *text;
};

// In the order in which a CPU is matched. Ends with a NULL name.
extern const struct builtin_table builtin_tables[];

const struct builtin_table *builtin_table_find(const char *name);

// `file` is for messages. Call table_deinit() after a failure too.
bool table_parse(const char *file, const char *text, size_t size,
		 struct table *ret, struct problem *problem);
bool table_read(const char *path, struct table *ret, struct problem *problem);
bool table_load_builtin(const struct builtin_table *builtin, struct table *ret,
			struct problem *problem);

// Quickly reads only the name, the title and the CPU pattern.
bool table_peek_builtin(const struct builtin_table *builtin, struct table *ret,
			struct problem *problem);

void table_deinit(struct table *table);

static inline bool item_is_counter(const struct item *item)
{
	return item->kind <= ITEM_ABSENT;
}

// In any letter case. `counter` chooses the space of names.
const struct item *table_find(const struct table *table, const char *pmu,
			      bool counter, const char *name);

// Whether -h could spell it.
bool table_name_is_valid(const char *name);

// Whether the extended regular expression matches the whole id, with or without
// its stepping or revision.
bool cpu_pattern_matches(const char *pattern, const char *id);

// Gives an id as patterns expect it. False if `typed` does not look like one.
bool cpu_id_normalize(const char *typed, char *ret, size_t size);

#endif
