// hwctables/listing/listing.h: a CPU's counters, by topic, for people to read.
#ifndef ERPROF_HWCTABLES_LISTING_H
#define ERPROF_HWCTABLES_LISTING_H

#include <stdio.h>

#include "common/base/error.h"
#include "hwctables/lookup/counters.h"

// The id and the tables that apply, or how to get one.
void listing_print_cpu(FILE *out, const struct catalog *catalog);

// What `collect -h` prints. `opens` tries an entry on this machine.
void listing_print_counters(FILE *out, struct catalog *catalog,
			    bool (*opens)(const struct counter_entry *entry));

// What `hwctable list` prints: the events that contain `pattern` or match it as
// a shell pattern, or all for NULL. Returns how many there were.
size_t listing_print_events(FILE *out, struct catalog *catalog,
			    const char *pattern);

// What `collect --study list` prints. `opens` may be NULL.
struct error *
listing_print_studies(FILE *out, struct catalog *catalog,
		      bool (*opens)(const struct counter_entry *entry));

#endif
