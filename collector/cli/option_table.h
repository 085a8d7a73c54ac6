// collector/cli/option_table.h: each option of `collect`, and what it sets.
#ifndef ERPROF_OPTION_TABLE_H
#define ERPROF_OPTION_TABLE_H

#include "collector/cli/options.h"

// A row has `set`, or else an `action`. One with only `help` is a heading, and
// one without `help` is left out of --help.
struct option {
	const char *name;
	const char *value_name; // NULL if it takes no value.
	struct error *(*set)(struct options *options, const char *value);
	const char *help;
	enum action action;
};

// Ends with a row of zeros.
extern const struct option option_table[];

#define for_each_option(row)                            \
	for (const struct option *(row) = option_table; \
	     (row)->name || (row)->help; (row)++)

#endif
